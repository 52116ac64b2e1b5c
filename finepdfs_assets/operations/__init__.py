"""The commands that are not steps of the graph."""
