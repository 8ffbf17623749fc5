"""The detector calculator."""
