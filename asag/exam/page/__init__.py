"""The marking page, and its server."""
