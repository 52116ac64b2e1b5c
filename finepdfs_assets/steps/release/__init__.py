"""Writes the published rows and the dataset cards, and replaces `datasets/`."""

CORPUS_ROWS = "corpus"
DATASET_CARDS = "dataset_cards"
