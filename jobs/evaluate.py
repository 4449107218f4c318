"""`asag evaluate` as an entry point for `ray job submit`."""

import sys

from asag.cli import main

main(["evaluate", *sys.argv[1:]])
