"""Recognises formulas in positioned glyphs and rules, and writes them as LaTeX."""
