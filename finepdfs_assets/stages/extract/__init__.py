"""Text extraction from the content of a PDF's pages."""
