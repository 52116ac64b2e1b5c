"""Prepares rows for publication."""
