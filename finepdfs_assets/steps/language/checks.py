"""The checks of `lid_shards`."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from finepdfs_assets.corpus.manifest import Manifest
from finepdfs_assets.pipeline.checks.check import (
    BlockingPolicy,
    Check,
    CheckContext,
    Measurement,
    compute_fraction,
)
from finepdfs_assets.pipeline.checks.ledger import create_ledger_check, measure_ledger_balance
from finepdfs_assets.pipeline.checks.sample import read_sample
from finepdfs_assets.stages.language import UNKNOWN

# Artifacts of unmapped fonts and wrong encodings: U+FFFD, private use, control codes, glyph numbers, mojibake.
GARBLED_PATTERN = re.compile(
    r"[\ufffd\ue000-\uf8ff\U000f0000-\U0010ffff\x00-\x08\x0e-\x1f\x7f-\x9f]+|\(cid:\d+\)|[ÂÃÐÑ][\x80-\xbf]|â€."
)
MAX_GARBLED_FRACTION = 0.1
EXCERPT_CHARACTERS = 1500
MIN_INPUTS_FOR_DRIFT = 100


def measure_garbled_text(context: CheckContext) -> Measurement:
    results = [(document_id, _is_garbled(text)) for document_id, text in context.iter_sampled_rows("id", "text")]
    garbled_ids = [document_id for document_id, is_garbled in results if is_garbled]
    summary = f"{len(garbled_ids):,} of {len(results):,} sampled documents are garbled."
    return Measurement(
        compute_fraction(len(garbled_ids), len(results)), summary, garbled_ids, context.manifest.document_count
    )


def _is_garbled(text: str) -> bool:
    """Test an excerpt from the middle of `text`, since covers and title pages contain many symbols."""
    start = max(0, (len(text) - EXCERPT_CHARACTERS) // 2)
    excerpt = text[start : start + EXCERPT_CHARACTERS]
    return sum(map(len, GARBLED_PATTERN.findall(excerpt))) > MAX_GARBLED_FRACTION * len(excerpt)


def measure_unknown_language_share(context: CheckContext) -> Measurement:
    unknown_count = context.manifest.summary["languages"].get(UNKNOWN, 0)
    document_count = context.manifest.document_count
    summary = f"{unknown_count:,} of {document_count:,} documents are in no language that the model knows."
    return Measurement(compute_fraction(unknown_count, document_count), summary, _iter_document_ids(context, UNKNOWN))


@dataclass
class SourceStatistics:
    """The totals by which sources are compared."""

    languages: Counter[str] = field(default_factory=Counter)
    totals: Counter[str] = field(default_factory=Counter)

    def add_source(self, chain: list[Manifest]) -> None:
        raw, extracted, _, labelled = chain
        self.languages.update(labelled.summary["languages"])
        self.totals.update(
            inputs=int(raw.sum_counts("inputs")),
            routed=int(extracted.sum_counts("pages")),
            ocr=int(extracted.sum_counts("ocr_pages")),
            **{name: int(labelled.sum_counts(name)) for name in ("documents", "pages", "characters")},
        )

    def compute_ratio(self, numerator: str, denominator: str) -> float:
        return compute_fraction(self.totals[numerator], self.totals[denominator])

    def compute_language_fraction(self, language: str) -> float:
        return compute_fraction(self.languages[language], self.totals["documents"])


def measure_drift(context: CheckContext) -> Measurement:
    """Compare a source with the others of its kind (PDFs or imported text), since imported text has no real pages."""
    chain = context.list_chain()
    current, baseline = SourceStatistics(), _compute_baseline(context, chain)
    current.add_source(chain)
    if min(current.totals["inputs"], baseline.totals["inputs"]) < MIN_INPUTS_FOR_DRIFT:
        return Measurement(
            0, f"Not compared: that takes {MIN_INPUTS_FOR_DRIFT} inputs here, and as many in earlier sources."
        )
    changes = {
        language: current.compute_language_fraction(language) - baseline.compute_language_fraction(language)
        for language in sorted(current.languages | baseline.languages)
    }
    # The languages are compared by total variation distance. The description names only the largest increase.
    language = max(changes, key=changes.__getitem__, default=UNKNOWN)
    actual, expected = current.compute_language_fraction(language), baseline.compute_language_fraction(language)
    distances = {
        f"the share of {language} is {actual:.0%}, against {expected:.0%}": sum(map(abs, changes.values())) / 2
    }
    for name, ratio in (("inputs that gave a document", ("documents", "inputs")), ("OCR pages", ("ocr", "routed"))):
        actual, expected = current.compute_ratio(*ratio), baseline.compute_ratio(*ratio)
        distances[f"the share of {name} is {actual:.0%}, against {expected:.0%}"] = abs(actual - expected)
    actual, expected = current.compute_ratio("characters", "pages"), baseline.compute_ratio("characters", "pages")
    length_distance = compute_fraction(abs(actual - expected), actual + expected)
    distances[f"a page has {actual:,.0f} characters, against {expected:,.0f}"] = length_distance
    description = max(distances, key=distances.__getitem__)
    summary = f"Furthest from earlier sources: {description}."
    return Measurement(distances[description], summary, _iter_document_ids(context, language))


def _compute_baseline(context: CheckContext, chain: list[Manifest]) -> SourceStatistics:
    """Sum the other sources that are fully built and of the same kind as the source of `chain`."""
    baseline, has_pdfs = SourceStatistics(), bool(chain[0].sum_counts("pdfs"))
    for source in context.corpus.get_sources().keys() - {context.manifest.partition}:
        other_chain = [other for manifest in chain if (other := context.corpus.get_manifest(manifest.step, source))]
        if len(other_chain) == len(chain) and bool(other_chain[0].sum_counts("pdfs")) == has_pdfs:
            baseline.add_source(other_chain)
    return baseline


def _iter_document_ids(context: CheckContext, language: str) -> Iterator[str]:
    for file in context.manifest.get_files("documents"):
        if language in file.meta:
            yield from context.corpus.read_table(file, ["id"], file.meta[language]["row_group"])["id"].to_pylist()


def measure_source_ledger(context: CheckContext) -> Measurement:
    chain = context.list_chain()

    def iter_input_ids() -> Iterator[str]:
        for table in read_sample(context.corpus, chain[0].get_files("records") + chain[0].get_files("texts"), ["id"]):
            yield from table["id"].to_pylist()

    return measure_ledger_balance(
        context.corpus, chain, int(chain[0].sum_counts("inputs")), chain[-1].get_files("documents"), iter_input_ids()
    )


def measure_failure_share(context: CheckContext) -> Measurement:
    chain = context.list_chain()
    input_count = int(chain[0].sum_counts("inputs"))
    reasons = sum((manifest.count_reasons("failed") for manifest in chain), Counter[str]())
    causes = ", ".join(f"{count:,} {reason}" for reason, count in reasons.most_common(4))
    return Measurement(
        compute_fraction(reasons.total(), input_count),
        f"{reasons.total():,} of {input_count:,} inputs failed" + (f": {causes}." if causes else "."),
        (
            f"{row['id']} ({row['url'] or 'no URL'}: {row['reason']})"
            for manifest in chain
            for shard in manifest.shards
            if "failed" in shard.ledger
            for file in shard.get_files("ledger")
            for row in context.corpus.read_table(file).to_pylist()
            if row["outcome"] == "failed"
        ),
        input_count,
    )


CHECKS = (
    create_ledger_check(measure_source_ledger),
    Check(
        name="failure_share",
        measure=measure_failure_share,
        blocks=BlockingPolicy.IF_LARGE,
        description="The share of inputs that could not be read.",
        remediation=(
            "`finepdfs explain ID` gives each cause. For time-outs and sizes, raise the `limits` settings; "
            "after a transient error, run `finepdfs build --retry-failed`."
        ),
        setting="failure_share",
    ),
    Check(
        name="garbled_text",
        measure=measure_garbled_text,
        blocks=BlockingPolicy.IF_LARGE,
        description=(
            "The share of sampled documents in which over a tenth is unmapped glyphs, control codes or mojibake."
        ),
        remediation=(
            "Compare text and page in `finepdfs report`. Such PDFs need OCR; imported text was saved in a wrong "
            "encoding."
        ),
        setting="garbled_share",
    ),
    Check(
        name="unknown_language_share",
        measure=measure_unknown_language_share,
        blocks=BlockingPolicy.NEVER,
        description="The share of documents that are filed under `unknown`.",
        remediation=(
            "Tables of figures have no language. If these are prose, set `language.model` to a model that knows theirs."
        ),
        setting="unknown_language_share",
    ),
    Check(
        name="drift",
        measure=measure_drift,
        blocks=BlockingPolicy.NEVER,
        description=(
            "How far the languages, the kept share, the OCR share or the page length lie from earlier sources'."
        ),
        remediation=(
            "A source of another kind is bound to differ. If it should be like the others, see that it is complete, "
            "and look at it in `finepdfs report`."
        ),
        setting="drift",
    ),
)
