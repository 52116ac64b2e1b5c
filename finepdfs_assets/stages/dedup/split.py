"""Assigns documents to the train or test split."""


def assign_split(text_hash: str, test_fraction: float) -> str:
    """Return the split. It depends only on `text_hash`, so it is stable across sources and exact copies."""
    return "test" if int(text_hash[-12:], 16) < test_fraction * 16**12 else "train"
