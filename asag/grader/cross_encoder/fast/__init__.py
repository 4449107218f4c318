"""Shortcuts for particular architectures, each equal to the plain model."""
