"""`asag report` as an entry point for `ray job submit`."""

import sys

from asag.cli import main

main(["report", *sys.argv[1:]])
