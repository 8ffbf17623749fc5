"""Measuring a configuration's models from bags, with their truth or without."""
