"""Edits the takedown list, and applies it to stored tables and the release."""
