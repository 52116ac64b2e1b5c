"""The names of the files that `rows.py` reads. It imports Arrow, which a listing of files does not need."""

import re

ROW_FILE = re.compile(r"\.(parquet|(jsonl|ndjson|json)(\.gz|\.zst)?)$", re.IGNORECASE)
