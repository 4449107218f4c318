"""Measuring asag beside the stock tools, and its explanations against known answers. See jobs/benchmark.py."""
