"""The checks of `text_extractions`."""

from collections.abc import Iterator

from finepdfs_assets.pipeline.checks.check import BlockingPolicy, Check, CheckContext, Measurement, compute_fraction
from finepdfs_assets.pipeline.checks.sample import read_sample
from finepdfs_assets.steps.ingest import RAW_PDFS


def measure_ocr_share(context: CheckContext) -> Measurement:
    manifest = context.manifest
    ocr_page_count, page_count = int(manifest.sum_counts("ocr_pages")), int(manifest.sum_counts("pages"))

    def iter_examples() -> Iterator[str]:
        records = context.get_upstream(RAW_PDFS)
        ocr_shards = (shard for shard in manifest.shards if shard.counts.get("ocr_pages"))
        for file in (file for shard in ocr_shards for file in shard.get_files("extractions")):
            counts = context.corpus.read_table(file, ["digest", "ocr_pages", "page_count"]).to_pylist()
            extractions_by_digest = {row["digest"]: row for row in counts if row["ocr_pages"]}
            for table in read_sample(context.corpus, records.get_files("records", file.key_range), ["id", "digest"]):
                for row in table.to_pylist():
                    if extraction := extractions_by_digest.get(row["digest"]):
                        yield f"{row['id']} ({extraction['ocr_pages']} of {extraction['page_count']} pages)"

    return Measurement(
        compute_fraction(ocr_page_count, page_count),
        f"{ocr_page_count:,} of {page_count:,} pages were routed to OCR.",
        iter_examples(),
    )


CHECKS = (
    Check(
        name="ocr_share",
        measure=measure_ocr_share,
        blocks=BlockingPolicy.NEVER,
        description="The fraction of pages that go to OCR, which takes most of a build's time.",
        remediation="This is expected for scans. Otherwise, `finepdfs explain ID` gives each page's routing reason.",
        setting="ocr_share",
    ),
)
