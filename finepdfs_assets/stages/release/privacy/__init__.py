"""Detects and redacts personal data in published text."""
