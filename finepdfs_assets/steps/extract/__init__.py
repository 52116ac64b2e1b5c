"""Routes and extracts the pages of PDFs, with or without a corpus."""

TEXT_EXTRACTIONS = "text_extractions"
ROUTED_PDFS = "routed_pdfs"
PROGRESS_LABEL = "Extracting"
