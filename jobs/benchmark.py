"""asag beside the stock tools, and its explanations against known answers. docs/performance.md has the figures."""

import typer

from asag.benchmark.command import benchmark

typer.run(benchmark)
