"""Every check fails here once: on real input where users can cause that, and on a planted fault where they can't."""

import shutil
from dataclasses import replace

import pyarrow as pa
import pytest

from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.corpus.writer import ShardWriter
from finepdfs_assets.operations.accept import list_failed_checks
from finepdfs_assets.pipeline.checks.results import run_checks
from finepdfs_assets.pipeline.checks.sample import SAMPLE_BYTES, select_sample_files
from finepdfs_assets.pipeline.context import BuildContext
from finepdfs_assets.steps.clean.verification import verify_changes
from finepdfs_assets.steps.graph import GRAPH
from tests.orchestration.inputs import generate_text, write_damaged, write_texts
from tests.support import generate_prose, get_balanced_status, make_pdf, write_jsonl

PLAIN = {"ocr.engine": "none", "quality.english_min_score": 0, "output.test_share": 0}
STRICT = PLAIN | {"checks.min_documents": 1}


@pytest.fixture(scope="module")
def original(build, tmp_path_factory):
    root = tmp_path_factory.mktemp("checks")
    return build(root / "corpus", write_texts(root / "doc", *["eng_Latn"] * 20), **PLAIN)


@pytest.fixture
def built(original, tmp_path):
    return BuildContext(
        Corpus.open(shutil.copytree(original.corpus.storage.uri, tmp_path / "copy")), original.settings, GRAPH
    )


def get_failures(context):
    return {result.check: result for _, result in list_failed_checks(context.corpus)}


def run_checks_with_edit(context, step, table, change, partition="eng_Latn"):
    """The failures if the step had stored its table changed so."""
    manifest = context.corpus.get_manifest(step, partition)
    writer = ShardWriter(context.corpus, context.settings, step, partition)

    def store_file(file):
        return writer.write_table(table, change(context.corpus.read_table(file)), file.key_range, meta=file.meta)

    shards = [
        replace(s, files=tuple(store_file(f) if f.table == table else f for f in s.files)) for s in manifest.shards
    ]
    return {v.check: v for v in run_checks(context, replace(manifest, shards=tuple(shards))) if not v.passed}


def make_column_edit(edit, document="doc-3"):
    return lambda table: pa.Table.from_pylist(
        [row | edit(row) if row["id"] == document else row for row in table.to_pylist()], table.schema
    )


def test_sound_documents_pass_every_check(built):
    assert get_failures(built) == {}
    assert len(built.corpus.get_manifest("corpus", "eng_Latn").check_results) == 6


@pytest.mark.parametrize(("step", "table"), [("lid_shards", "documents"), ("corpus", "rows")])
def test_a_document_that_vanishes_is_named(built, step, table):
    partition = "eng_Latn" if step == "corpus" else next(iter(built.corpus.get_sources()))
    failures = run_checks_with_edit(
        built, step, table, lambda rows: rows.filter(pa.compute.field("id") != "doc-3"), partition
    )
    result = failures["ledger_adds_up"]
    assert (result.blocking, result.value, result.examples) == (True, 1, ("doc-3",))


@pytest.mark.parametrize(
    ("change", "example"),
    [
        (lambda table: table.drop_columns("text"), "no column text"),
        (lambda table: table.append_column("uid", table["id"]), "unexpected column uid: string"),
        (lambda table: table.select(table.column_names[::-1]), "the columns are in another order"),
        (make_column_edit(lambda row: {"token_count": None}), "doc-3 has no token_count"),
    ],
)
def test_schema(built, change, example):
    assert run_checks_with_edit(built, "corpus", "rows", change)["schema"].examples == (example,)


@pytest.mark.parametrize(
    "edit",
    [
        lambda row: {"text": row["text"] + "é"},
        lambda row: {"page_ends": []},
        lambda row: {"page_ends": [5, len(row["text"])]},
        lambda row: {"per_page_languages": None},
    ],
)
def test_offsets(built, edit):
    result = run_checks_with_edit(built, "corpus", "rows", make_column_edit(edit))["offsets"]
    assert (result.blocking, result.examples) == (True, ("doc-3",))


def test_an_address_that_is_left_blocks_and_is_not_repeated(built):
    leak = make_column_edit(lambda row: {"text": "anna@uni-bonn.de " + row["text"][17:], "id": "of anna@uni-bonn.de"})
    [(name, result)] = run_checks_with_edit(built, "corpus", "rows", leak).items()
    assert (name, result.blocking, result.value) == ("pii_left", True, 1)
    assert "anna@" not in str(result)


def test_edu_share(built):
    manifest = built.corpus.get_manifest("edu_subset", "eng_Latn")
    everything = replace(manifest, shards=built.corpus.get_manifest("corpus", "eng_Latn").shards)
    [result] = run_checks(built, everything)
    assert (result.check, result.passed, result.value) == ("edu_share", False, 18)
    assert result.examples


def test_cleaning_proof(built):
    manifest = built.corpus.get_manifest("cleaned", "eng_Latn")
    table = built.corpus.read_table(manifest.get_files("rows")[0])
    problems = verify_changes(table, make_column_edit(lambda row: {"text": row["text"].upper()})(table), [])
    for faulty in (replace(manifest, summary={"problems": problems}), replace(manifest, shards=())):
        [result] = run_checks(built, faulty)
        assert (result.check, result.passed, result.blocking) == ("cleaning_proof", False, True)
        assert result.examples


def test_duplicates_left_by_strict_minhash_settings(build, tmp_path):
    text = generate_prose(1, 60)
    source = write_jsonl(
        tmp_path / "a.jsonl", [{"id": "a", "text": text}, {"id": "b", "text": text + " " + generate_prose(2, 4)}]
    )
    context = build(tmp_path / "corpus", source, **STRICT, **{"dedup.bands": 1, "dedup.band_size": 64})
    assert get_failures(context)["duplicates_left"].examples in (("b (a copy of a)",), ("a (a copy of b)",))


def make_scan(path):
    import pymupdf

    with pymupdf.open("pdf", make_pdf(None, generate_prose(path.name))) as typed, pymupdf.open() as scanned:
        scanned.new_page().insert_image(typed[0].rect, pixmap=typed[0].get_pixmap())
        scanned.save(path)


def test_ordinary_input_warns_and_ships(build, tmp_path):
    directory = write_damaged(tmp_path / "inputs", 9)
    make_scan(directory / "scan.pdf")
    write_jsonl(directory / "a.jsonl", [{"id": 1, "text": generate_prose(1)}, {"id": 2, "text": "12 34 56 78"}])
    write_jsonl(directory / "b.jsonl", [{"id": 1, "text": generate_prose(2)}])
    failures = get_failures(build(tmp_path / "corpus", directory, **PLAIN))
    assert failures.keys() == {"failure_share", "ocr_share", "unique_ids", "unknown_language_share"}
    assert not any(result.blocking for result in failures.values())
    assert all(result.examples and result.remediation for result in failures.values())
    assert (failures["unique_ids"].examples, failures["unknown_language_share"].examples) == (("1 (2 rows)",), ("2",))
    assert get_balanced_status(tmp_path / "corpus").languages["eng_Latn"] == 2


def test_a_large_source_of_garbled_text_is_kept_out(build, tmp_path):
    records = [
        {"id": "fine", "text": generate_prose(1)},
        {"id": "garbled", "text": generate_prose(2).replace("e", "\ue012\ufffd")},
    ]
    result = get_failures(build(tmp_path / "corpus", write_jsonl(tmp_path / "a.jsonl", records), **STRICT))[
        "garbled_text"
    ]
    assert (result.blocking, result.value, result.limit, result.examples) == (True, 0.5, 0.1, ("garbled",))
    assert get_balanced_status(tmp_path / "corpus").waiting == {"blocked_by_check": 2}


def test_drift(build, tmp_path):
    def add_source(name, language):
        records = [{"id": f"{name}-{n}", "text": generate_text(language, 0)} for n in range(100)]
        return get_failures(
            build(tmp_path / "corpus", write_jsonl(tmp_path / name / "a.jsonl", records).parent, **STRICT)
        )

    assert add_source("first", "deu_Latn") == add_source("alike", "deu_Latn") == {}
    result = add_source("other", "fra_Latn")["drift"]
    assert (result.blocking, result.value) == (False, 1)
    assert "fra_Latn is 100%, against 0%" in result.summary
    assert all(example.startswith("other-") for example in result.examples)


def test_the_sample_of_a_large_partition_is_bounded(built):
    file = built.corpus.get_manifest("corpus", "eng_Latn").get_files("rows")[0]
    assert len(select_sample_files([replace(file, size=SAMPLE_BYTES // 3 + 1)] * 10_000)) == 3
    assert len(select_sample_files([replace(file, size=SAMPLE_BYTES * 3)] * 10_000)) == 1
