"""Renders each dataset's card: the YAML configs that `datasets` loads, and its statistics, models and settings."""

import json
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from finepdfs_assets.corpus.manifest import ShardFile
from finepdfs_assets.corpus.schema import PUBLISHED
from finepdfs_assets.pipeline.context import BuildContext
from finepdfs_assets.pipeline.graph import PartitionScope
from finepdfs_assets.settings.loading import flatten_settings
from finepdfs_assets.stages.release.privacy.columns import map_strings
from finepdfs_assets.stages.release.privacy.redact import redact_url
from finepdfs_assets.steps.annotate.annotator import list_annotation_fields
from finepdfs_assets.steps.annotate.filters import REASON_PREFIX
from finepdfs_assets.steps.dedup.reference_join import DROP_REASON as IN_REFERENCE
from finepdfs_assets.steps.quality import EDU_SUBSET
from finepdfs_assets.steps.release import CORPUS_ROWS

DATASETS = ("full", "edu", "cleaned")
SPLITS = ("train", "test")
# These say where and how fast work ran, or name the user's own servers and files; none describes the rows.
# The filters have a section of their own.
UNPUBLISHED_SECTIONS = ("execution.", "watch.", "checks.", "filters.")
COLUMN_DESCRIPTIONS = {
    "text": "The document. Pages are joined with a blank line; tables are Markdown.",
    "id": "The WARC record id, the id that came with imported text, or a UUID made from the file's bytes and path.",
    "dump": "The Common Crawl crawl, if any.",
    "url": "Where the PDF was found. For a local PDF, its path relative to the source.",
    "date": "When it was crawled, in ISO 8601.",
    "file_path": "The WARC or the file that holds it.",
    "offset": "The record's byte offset in that WARC, or the row's index in an imported file.",
    "is_truncated": "The PDF was cut short in its source. The text is that of a refetched copy, or was salvaged.",
    "token_count": "Tokens of `text`. Null in rows that `cleaned` repaired.",
    "language": "ISO 639-3 code and script, or `unknown`.",
    "page_average_lid": "The best language by the mean of the pages' scores.",
    "page_average_lid_score": "That mean.",
    "full_doc_lid": "The best language for the start of the document as a whole.",
    "full_doc_lid_score": "Its score.",
    "per_page_languages": "The language of each page.",
    "extractor": "The extractor or OCR engine that gave most of the text.",
    "page_ends": "Where each page ends in `text`: exclusive, in code points. A separator belongs to the next page.",
    "page_numbers": "Each page's number in the PDF, from 1. A gap is a page without text, or one that was not read.",
    "per_page_extractors": "The extractor or OCR engine of each page.",
    "fw_edu_scores": "Educational value, about 0 to 5, of the top chunk and, in a long document, the bottom one.",
    "fw_edu_v2_scores": "The same from the second Edu classifier, where it ran.",
    "dclm_scores": "The same from the DCLM classifier, where it ran.",
    "ocr_quality_scores": "The same from the OCR quality classifier, where it ran.",
    "minhash_cluster_size": "Near-duplicates that this document stands for, itself included.",
    "duplicate_count": "Exact copies of it that were dropped.",
    "source": "The name of its source: a directory's name, or a crawl id.",
    "pdf_sha1": "The SHA-1 digest of the PDF, in hexadecimal.",
    "page_count": "Pages in the PDF, with or without text.",
    "title": "The title that the PDF or the imported row states. Null if that is only a file name or a path.",
    "pdf_created": "The creation date that the PDF states, in ISO 8601.",
    "extraction_quality": "How well the text was read, from 0 to 1.",
    "metadata": "The other fields of an imported row, as a JSON object.",
}


@dataclass
class LanguageStatistics:
    splits: set[str] = field(default_factory=set)
    document_count: int = 0
    token_count: int = 0
    byte_count: int = 0


def get_dataset_tag(dataset: str) -> str:
    """Return the Hub tag that identifies which dataset a repository contains."""
    return f"finepdfs-assets-{dataset}"


def summarize_dataset(dataset: str, files: Mapping[str, ShardFile]) -> dict[str, int]:
    languages = _summarize_languages(dataset, files).values()
    return {
        "documents": sum(language.document_count for language in languages),
        "tokens": sum(language.token_count for language in languages),
        "languages": len(languages),
    }


def render_dataset_card(
    context: BuildContext, dataset: str, files: Mapping[str, ShardFile], released_languages: Sequence[str]
) -> str:
    import jinja2
    import yaml

    languages = _summarize_languages(dataset, files)
    configs: list[dict[str, Any]] = [
        {
            "config_name": name,
            "data_files": [
                {"split": split, "path": f"data/{name}/{split}/*.parquet"}
                for split in SPLITS
                if split in language.splits
            ],
        }
        for name, language in languages.items()
    ]
    if configs:
        configs[0]["default"] = True
    has_changes = any(name.startswith(f"{dataset}/changes/") for name in files)
    if has_changes:
        configs.append({"config_name": "changes", "data_files": [{"split": "train", "path": "changes/*/*.parquet"}]})
    header = {
        "license": "other",
        "license_name": "as-the-sources",
        "tags": [get_dataset_tag(dataset)],
        "task_categories": ["text-generation"],
        "language": sorted({name.partition("_")[0] for name in languages} - {"unknown"}),
        "configs": configs,
    }
    environment = jinja2.Environment(trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined)
    environment.filters["code"] = _format_inline_code
    edu_summaries = {
        name: manifest.summary for name in languages if (manifest := context.corpus.get_manifest(EDU_SUBSET, name))
    }
    manifests = [
        manifest
        for step in context.graph.list_chain(CORPUS_ROWS)
        for language in released_languages
        if (manifest := context.corpus.get_manifest(step, language))
    ]
    drop_counts = sum((manifest.count_reasons("dropped") for manifest in manifests), Counter[str]())
    columns = [(column, COLUMN_DESCRIPTIONS[column.name]) for column in PUBLISHED]
    columns += [(c, f"From the annotator `{name}`.") for name, c in list_annotation_fields(context.graph, manifests)]
    return environment.from_string(Path(__file__).with_name("card.md.jinja").read_text(encoding="utf-8")).render(
        header=yaml.safe_dump(header, sort_keys=False),
        dataset=dataset,
        languages=languages,
        totals=summarize_dataset(dataset, files),
        cutoffs={name: summary.get("cutoff") for name, summary in edu_summaries.items()},
        has_changes=has_changes,
        fields=[
            (column.name, re.sub("item: |element: ", "", str(column.type)), meaning) for column, meaning in columns
        ],
        filters=[
            (name, condition, drop_counts[REASON_PREFIX + name]) for name, condition in context.settings.filters.items()
        ],
        reference_count=drop_counts[IN_REFERENCE] if context.settings.dedup.reference else None,
        models=sorted(set(_iter_models(context, list(languages)))),
        settings=list(_iter_public_settings(context)),
    )


def _summarize_languages(dataset: str, files: Mapping[str, ShardFile]) -> dict[str, LanguageStatistics]:
    languages: defaultdict[str, LanguageStatistics] = defaultdict(LanguageStatistics)
    for name, file in files.items():
        if name.startswith(f"{dataset}/data/"):
            _, _, language, split, _ = name.split("/")
            entry = languages[language]
            entry.splits.add(split)
            entry.document_count += file.row_count
            entry.token_count += file.meta.get("tokens", 0)
            entry.byte_count += file.size
    return dict(sorted(languages.items(), key=lambda item: (-item[1].document_count, item[0])))


def _iter_models(context: BuildContext, languages: list[str]) -> Iterator[tuple[str, str]]:
    for steps, partitions in (
        (context.graph.list_names(PartitionScope.SOURCE), context.corpus.get_sources()),
        (context.graph.list_names(PartitionScope.LANGUAGE), languages),
    ):
        for manifest in (context.corpus.get_header(step, partition) for step in steps for partition in partitions):
            yield from manifest.models.items() if manifest else ()


def _iter_public_settings(context: BuildContext) -> Iterator[tuple[str, Any]]:
    for key, value in flatten_settings(context.settings.model_dump(mode="json")):
        if not key.startswith(UNPUBLISHED_SECTIONS) and value not in (None, "", [], {}):
            yield key, _hide_location(value)


def _hide_location(value: Any) -> Any:
    """Replace URLs and addresses, and reduce absolute paths to their base names."""
    if isinstance(value, list):
        return [_hide_location(item) for item in value]
    if isinstance(value, str) and ("://" in value or "@" in value.partition("/")[0]):
        return "(address)"
    return os.path.basename(value) if isinstance(value, str) and value.startswith(("/", "~")) else value


def _format_inline_code(value: Any) -> str:
    """Format `value` as inline code that is safe in a Markdown table cell. Its strings are redacted."""
    value = map_strings(redact_url, value)
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return "`" + " ".join(text.replace("`", "'").replace("|", "\\|").split()) + "`"
