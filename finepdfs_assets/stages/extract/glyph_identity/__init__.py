"""Identification of the glyphs that a font maps to no character, or to a wrong one.

The corrections are installed in the font that MuPDF has loaded, so every later reading of any page sees them.
"""
