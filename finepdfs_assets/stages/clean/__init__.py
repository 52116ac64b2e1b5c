"""Algorithms of the cleaned dataset: spam detection, loop detection, and the removals and repairs that result."""
