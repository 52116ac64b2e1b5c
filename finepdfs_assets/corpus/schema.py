"""The Arrow schemas that several steps share. No schema is ever inferred from rows."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from finepdfs_assets.corpus.document import Extraction, Page, PageRoute, Route, join_pages, split_pages

STRING, INT, FLOAT, BOOL = pa.string(), pa.int64(), pa.float64(), pa.bool_()

IDENTITY = [("uid", STRING), ("key", INT), ("digest", STRING)]
"""Unlike `id`, `uid` is unique in a corpus. None of these columns is published."""
PROVENANCE = [
    ("id", STRING),
    ("dump", STRING),
    ("url", STRING),
    ("date", STRING),
    ("file_path", STRING),
    ("offset", INT),
    ("is_truncated", BOOL),
]
PAGES = [
    ("text", STRING),
    ("extractor", STRING),
    ("page_ends", pa.list_(INT)),
    ("page_numbers", pa.list_(INT)),
    ("per_page_extractors", pa.list_(STRING)),
]
LANGUAGES = [
    ("language", STRING),
    ("page_average_lid", STRING),
    ("page_average_lid_score", FLOAT),
    ("full_doc_lid", STRING),
    ("full_doc_lid_score", FLOAT),
    ("per_page_languages", pa.list_(STRING)),
]
PROPERTIES = [
    ("pdf_sha1", STRING),
    ("page_count", INT),
    ("title", STRING),
    ("pdf_created", STRING),
    ("metadata", STRING),
]
"""What a PDF or an imported row states about itself."""
DESCRIPTION = [("source", STRING), *PROPERTIES[:-1], ("extraction_quality", FLOAT), PROPERTIES[-1]]
"""Files that earlier releases stored lack these columns: see `select_columns`."""
SCORES = [
    (name, pa.list_(FLOAT)) for name in ("fw_edu_scores", "fw_edu_v2_scores", "dclm_scores", "ocr_quality_scores")
]

RECORDS = pa.schema([*IDENTITY, *PROVENANCE, ("size", INT), ("reader", STRING), ("location", STRING), ("length", INT)])
TEXTS = pa.schema([*IDENTITY, *PROVENANCE, *PAGES, *PROPERTIES])
DOCUMENTS = pa.schema(
    [
        *IDENTITY,
        *PROVENANCE,
        *PAGES,
        *LANGUAGES,
        ("text_hash", STRING),
        ("characters", INT),
        ("missing_pages", INT),
        *DESCRIPTION,
    ]
)
PUBLISHED = pa.schema(
    [
        PAGES[0],
        *PROVENANCE,
        ("token_count", INT),
        *LANGUAGES,
        *PAGES[1:],
        *SCORES,
        ("minhash_cluster_size", INT),
        ("duplicate_count", INT),
        *DESCRIPTION,
    ]
)
PAGE = pa.struct([("number", INT), ("text", STRING), ("extractor", STRING)])
ROUTE = pa.struct([("number", INT), ("route", STRING), ("ocr_probability", FLOAT), ("reason", STRING)])
EXTRACTIONS = pa.schema(
    [
        ("digest", STRING),
        ("pages", pa.list_(PAGE)),
        ("routes", pa.list_(ROUTE)),
        ("salvaged", BOOL),
        ("page_count", INT),
        ("ocr_pages", INT),
        ("error", STRING),
        ("detail", STRING),
        ("attempt", STRING),
        ("title", STRING),
        ("pdf_created", STRING),
    ]
)
LEDGER = pa.schema(
    [(name, STRING) for name in ("uid", "id", "url", "stage", "outcome", "reason", "detail", "kept_uid", "kept_id")]
)


def select_columns(table: pa.Table, schema: pa.Schema) -> pa.Table:
    """Return the columns of `schema`, with nulls for those that `table` lacks."""
    names = set(table.column_names)
    columns = [table[field.name] if field.name in names else pa.nulls(len(table), field.type) for field in schema]
    return pa.table(columns, schema=schema)


def build_page_columns(pages: Sequence[Page]) -> dict[str, Any]:
    """Return the `PAGES` columns of a document. `extractor` is the one that produced the most characters."""
    text, page_ends = join_pages(pages)
    character_counts = dict.fromkeys((page.extractor for page in pages), 0)
    for page in pages:
        character_counts[page.extractor] += len(page.text)
    return {
        "text": text,
        "extractor": max(character_counts, key=character_counts.__getitem__),
        "page_ends": page_ends,
        "page_numbers": [page.number for page in pages],
        "per_page_extractors": [page.extractor for page in pages],
    }


def parse_pages(row: dict[str, Any]) -> list[Page]:
    return split_pages(row["text"], row["page_ends"], row["page_numbers"], row["per_page_extractors"])


def build_extraction_columns(extraction: Extraction) -> dict[str, Any]:
    return {
        "pages": [{"number": p.number, "text": p.text, "extractor": p.extractor} for p in extraction.pages],
        "routes": [
            {"number": r.number, "route": r.route.value, "ocr_probability": r.ocr_probability, "reason": r.reason}
            for r in extraction.routes
        ],
        "salvaged": extraction.salvaged,
        "page_count": len(extraction.routes),
        "ocr_pages": sum(route.needs_ocr for route in extraction.routes),
        "title": extraction.title,
        "pdf_created": extraction.created,
    }


def parse_extraction(row: dict[str, Any]) -> Extraction:
    return Extraction(
        tuple(Page(**page) for page in row["pages"]),
        tuple(PageRoute(**route | {"route": Route(route["route"])}) for route in row["routes"]),
        row["salvaged"],
        row.get("title"),
        row.get("pdf_created"),
    )
