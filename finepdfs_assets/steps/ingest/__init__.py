"""Lists the inputs of a source, refetches truncated PDFs, and retains the inputs whose files are missing."""

RAW_PDFS = "raw_pdfs"
