"""Measuring a loop-closure belief's model."""
