"""Renders and recognizes the pages that were routed to OCR, with or without a corpus."""

OCR_EXTRACTIONS = "ocr_extractions"
PROGRESS_LABEL = "OCR"
