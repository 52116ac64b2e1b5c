"""OCR of the pages that have no usable text, and the checks that reject hallucinated text."""
