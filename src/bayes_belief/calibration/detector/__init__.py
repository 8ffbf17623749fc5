"""Calibration of the `marker` and `landmark` kinds."""
