"""`asag grade` as an entry point for `ray job submit`."""

import sys

from asag.cli import main

main(["grade", *sys.argv[1:]])
