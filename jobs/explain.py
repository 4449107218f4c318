"""`asag explain` as an entry point for `ray job submit`."""

import sys

from asag.cli import main

main(["explain", *sys.argv[1:]])
