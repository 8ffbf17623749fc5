"""Pose tracking: where each detected id is, and which detections are clutter."""
