"""Recorded runs as tests: expectation files, their checks and their results."""
