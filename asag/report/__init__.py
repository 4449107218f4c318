"""A run's tables and metrics in, one HTML page out."""

from asag.report.page import render_report

__all__ = ["render_report"]
