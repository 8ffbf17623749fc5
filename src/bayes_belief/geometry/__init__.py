"""Poses, transforms and fields of view."""
