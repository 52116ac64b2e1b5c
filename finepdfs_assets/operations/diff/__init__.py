"""Compares the released datasets of two corpora."""
