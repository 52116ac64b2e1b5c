"""Decides for each page whether its text is usable."""

from pathlib import Path

BUNDLED_ROUTER = Path(__file__).with_name("router.npz")
