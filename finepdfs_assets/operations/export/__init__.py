"""Writes a dataset in the formats that trainers and other data tools read."""
