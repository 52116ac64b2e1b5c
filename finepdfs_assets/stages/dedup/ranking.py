"""Ranks the copies of a document, to select the one that is kept."""

import pyarrow as pa
import pyarrow.compute as pc

from finepdfs_assets.corpus.document import DOCLING_EXTRACTOR, IMPORTED_EXTRACTOR, NATIVE_EXTRACTOR

OCR_LENGTH_DISCOUNT = 0.1  # the fraction by which an OCR page counts less than an extracted page

TIE_BREAK_COLUMNS = ("date", "url", "id", "dump", "file_path", "offset", "digest", "uid")
RANKING_INPUT_COLUMNS = ("is_truncated", "missing_pages", "characters", "per_page_extractors")
RANKING_SORT_KEYS = [("incomplete", "ascending"), ("worth", "descending"), ("url_length", "ascending")]
RANKING_SORT_KEYS += [(name, "ascending") for name in TIE_BREAK_COLUMNS]
"""Complete copies first, then the longest discounted text (`worth`), then the shortest URL, then the earliest date."""


def build_ranking_columns(documents: pa.Table, by_length: bool) -> pa.Table:
    """Return the columns of `RANKING_SORT_KEYS`.

    `by_length` is False for exact duplicates, whose lengths differ only by whitespace.
    """
    discount_factors = [
        1
        - OCR_LENGTH_DISCOUNT
        * sum(name not in (NATIVE_EXTRACTOR, DOCLING_EXTRACTOR, IMPORTED_EXTRACTOR) for name in names)
        / len(names)
        for names in documents["per_page_extractors"].to_pylist()
    ]
    factors = pa.array(discount_factors, pa.float64())
    return (
        documents.select(TIE_BREAK_COLUMNS)
        .append_column("incomplete", pc.or_(documents["is_truncated"], pc.greater(documents["missing_pages"], 0)))
        .append_column("worth", pc.multiply(factors, documents["characters"]) if by_length else factors)
        .append_column("url_length", pc.utf8_length(documents["url"]))
    )
