"""`asag run` as an entry point for `ray job submit`."""

import sys

from asag.cli import main

main(["run", *sys.argv[1:]])
