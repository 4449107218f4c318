"""`asag attack` as an entry point for `ray job submit`."""

import sys

from asag.cli import main

main(["attack", *sys.argv[1:]])
