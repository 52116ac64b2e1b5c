"""Drops exact and near duplicates within a language."""

EXACT_DEDUPED = "exact_deduped"
DEDUPED = "deduped"
REFERENCE_SIGNATURES = "reference_signatures"
SIGNATURE_VERSION = 2
"""The version of both steps that store MinHash buckets, which must be comparable."""
