"""The readers and writers of common file formats."""
