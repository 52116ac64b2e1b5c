"""Uploads released datasets to the Hub."""
