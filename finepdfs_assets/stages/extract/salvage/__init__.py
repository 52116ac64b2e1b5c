"""Reconstruction of a truncated PDF from its remaining objects.

Most producers write the page tree and the fonts last, so a truncated file often contains the content streams of
hundreds of pages but no reference to them. MuPDF recovers the objects, and this package rebuilds pages from them.
"""
