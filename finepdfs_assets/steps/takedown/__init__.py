"""Removes documents and their duplicates from a corpus, and keeps them out."""
