"""Traces one document through the corpus, from what the steps stored."""
