"""`asag harden` as an entry point for `ray job submit`."""

import sys

from asag.cli import main

main(["harden", *sys.argv[1:]])
