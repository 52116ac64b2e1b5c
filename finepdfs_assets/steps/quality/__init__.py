"""Scores documents, and selects the Edu subset."""

QUALITY_SCORES = "quality_scores"
EDU_SUBSET = "edu_subset"
