"""The stages between a decoded message and a filter: timestamps, inferred misses and pose look-ups."""
