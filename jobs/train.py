"""`asag train` as an entry point for `ray job submit`."""

import sys

from asag.cli import main

main(["train", *sys.argv[1:]])
