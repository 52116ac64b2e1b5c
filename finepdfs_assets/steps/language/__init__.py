"""Assembles documents, identifies their languages, and indexes them across sources."""

LID_SHARDS = "lid_shards"
LANGUAGE_INDEX = "language_index"
