"""Reads zip archives, tar archives and compressed files, one member at a time."""
