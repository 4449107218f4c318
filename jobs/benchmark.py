"""asag beside the stock tools, and its explanations against known answers. docs/performance.md has the figures."""

from asag.benchmark.command import app

app()
