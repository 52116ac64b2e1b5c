"""Embeds documents, plans removals and repairs, and writes the cleaned dataset."""

EMBEDDINGS = "embeddings"
CLEANUP_PLAN = "cleanup_plan"
CLEANED = "cleaned"
CHANGE_MANIFEST = "change_manifest"
