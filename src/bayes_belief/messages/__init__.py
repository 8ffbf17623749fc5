"""Reads ROS messages: schemas, field paths, CDR, presets and images."""
