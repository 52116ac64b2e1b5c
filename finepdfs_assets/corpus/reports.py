"""The paths of the reports, which show document text and which a takedown therefore deletes."""

REPORT_FILE = "report.html"
"""Outside `datasets/`, because page images can show personal data."""
REVIEW_REPORT_FILE = "review/report.html"
REPORT_FILES = (REPORT_FILE, REVIEW_REPORT_FILE)
