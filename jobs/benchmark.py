"""asag beside the stock tools, and its explanations against known answers. docs/performance.md has the figures."""

import runpy
import sys
from pathlib import Path

from asag.supported import exit_if_unsupported

exit_if_unsupported()
# The benchmarks are no part of the installed package.
sys.path.insert(0, str(Path(__file__).parents[1]))
runpy.run_module("benchmarks.command", run_name="__main__")
