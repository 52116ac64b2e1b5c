"""Detects exact duplicates, near-duplicates (MinHash) and quotations of evaluation texts."""
