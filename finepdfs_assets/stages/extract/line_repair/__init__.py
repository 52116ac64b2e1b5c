"""Repairs of the letters, spaces and lines that MuPDF reads wrongly, from the positions of their glyphs."""
