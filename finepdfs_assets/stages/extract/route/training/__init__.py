"""Trains the router. Nothing here is imported to route a page."""
