"""No published string outside `text` contains an e-mail address or a local path."""

import hashlib
from urllib.parse import quote

import pyarrow as pa
import pytest

from finepdfs_assets.corpus.schema import PUBLISHED
from finepdfs_assets.stages.ingest.texts import IMPORTED_COLUMNS
from finepdfs_assets.stages.release.privacy.columns import redact_metadata
from finepdfs_assets.stages.release.privacy.redact import PLACEHOLDERS, redact_note, redact_url
from tests.operations.review.corpora import read_changes, submit_decisions
from tests.stages.release.privacy.test_published_names import read_published_text
from tests.support import generate_prose, read_all_rows, write_jsonl

LOCAL_PATHS = [
    "/home/secret/My Papers/a.pdf",
    "//secret/share/a.pdf",
    "//home/secret/a.pdf",
    "file:///secret/a.pdf",
    "~/secret/a.pdf",
    "C:\\Users\\Ann secret\\a.pdf",
    "\\\\nas\\secret\\a.pdf",
]
SECRET_VALUES = [
    "secret@umd.edu",
    "scanned by secret AT umd DOT edu in /srv/secret/a.pdf",
    "//secret:secret@umd.edu/a.pdf",
    "https://umd.edu/get?to=secret%40umd%2Eedu&cc=secret%2540umd.edu&bcc=secret%5Bat%5Dumd.edu",
    "//umd.edu/get?to=secret@umd.edu&file=/home/secret/a.pdf",
    *LOCAL_PATHS,
    *(f"https://umd.edu/get?file={quote(path, safe='')}" for path in LOCAL_PATHS),
]


@pytest.mark.parametrize("path", LOCAL_PATHS)
@pytest.mark.parametrize(
    "template", ["{}", "https://umd.edu/a/b?from=/docs/b.pdf&file={}&type=a/b", "//umd.edu/view#{}"]
)
def test_local_path_is_shortened_in_any_encoding(path, template):
    for encoded in (path, quote(path), quote(path, safe=""), quote(quote(path, safe=""))):
        assert redact_url(template.format(encoded)) == template.format("a.pdf")


def test_percent_encoded_address_is_replaced_and_other_characters_keep_their_encoding():
    url = "https://umd.edu/caf%C3%A9%20a.pdf?to={}&rate=5%25&bad=%ff%c3"
    assert redact_url(url.format("jos%C3%A9%40%75md%2Eedu")) in map(url.format, PLACEHOLDERS["email"])


@pytest.mark.parametrize(
    "value",
    [
        "https://umd.edu/home/~ann/a.pdf?file=/docs/2020/a.pdf&next=%2Fdocs%2Fb.pdf",
        "https://corp.sharepoint.com/:b:/s/team/a.pdf",
        "https://web.archive.org/web/2020/http://localhost/a/b.pdf?url=http://intranet/a/b.pdf&u=//umd.edu/a/b.pdf",
        "reports (old)/2020/a.pdf",
        "archive.zip/reports/a.pdf",
        "2024-01-02T03:04:05+00:00",
        "01/02/2024",
        "reducto/RolmOCR",
    ],
)
def test_value_without_personal_data_is_unchanged(value):
    assert redact_url(value) == value


@pytest.mark.parametrize("first", [*LOCAL_PATHS, "/home/secret/Terms and Conditions/a.pdf", "/secret/a\\ b/a.pdf"])
@pytest.mark.parametrize(
    "template",
    ["{} is a copy of {}", "{} duplicates {}.", "{}, {}", "{};{}", "'{}' and/or ({})", "{} of 1/2/2024, see b/c or {}"],
)
def test_note_keeps_words_between_paths(first, template):
    for second in LOCAL_PATHS:
        assert redact_note(template.format(first, second)) == template.format("a.pdf", "a.pdf")
        assert redact_note(template.format(first[:-4], second)) == template.format("a", "a.pdf")


def test_new_string_columns_are_redacted_at_any_depth():
    schema = pa.schema(
        {
            "plain": pa.large_string(),
            "category": pa.dictionary(pa.int32(), pa.string()),
            "nested": pa.list_(pa.struct({"name": pa.string(), "count": pa.int64()})),
            "mapping": pa.map_(pa.string(), pa.string()),
        }
    )

    def make_table(value):
        row = {"plain": value, "category": value, "nested": [{"name": value, "count": 1}], "mapping": [(value, value)]}
        return pa.Table.from_pylist([row, {}], schema)

    assert redact_metadata(make_table("/home/secret/a.pdf")).equals(make_table("a.pdf"))


def test_values_planted_in_every_field_reach_no_published_file(tmp_path, build):
    records = []
    for index, value in enumerate(SECRET_VALUES):
        for extractor_column in ("extractor", "processor"):
            text = generate_prose(f"{index} {extractor_column}", 8)
            record = dict.fromkeys((IMPORTED_COLUMNS | set(PUBLISHED.names)) - {"extractor", "processor"}, value)
            record |= {extractor_column: value, "text": text, "page_ends": [len(text)], "per_page_extractors": [value]}
            records.append(record | ({"id": f"d{index}", "page_ends": None} if extractor_column == "processor" else {}))
    corpus = tmp_path / "corpus"
    evaluation = write_jsonl(tmp_path / "secret@umd.edu.jsonl", [{"text": "one two three four five six seven eight"}])
    overrides = {"ocr.engine": "none", "quality.english_min_score": -10, "quality.edu_share": 1}
    overrides |= {"decontaminate.texts": str(evaluation), "clean.reviewer_model": "run by secret{at}umd.edu"}
    build(corpus, write_jsonl(tmp_path / "texts.jsonl", records), **overrides)
    decisions = [f"spam,d{index},{value},{value},{value}\n" for index, value in enumerate(SECRET_VALUES)]
    text_hash = hashlib.sha256(records[1]["text"].encode()).hexdigest()
    submit_decisions(corpus, f"decision,id,text_sha256,loop\nleave,secret@umd.edu,{text_hash},/home/secret/a.pdf\n")
    submit_decisions(corpus, "".join(["decision,id,url,reviewer,note\n", *decisions]))
    row_counts = {dataset: len(dataset_rows) for dataset, dataset_rows in read_all_rows(corpus).items()}
    assert row_counts == {"full": len(records), "edu": len(records), "cleaned": len(SECRET_VALUES)}
    assert len(read_changes(corpus)) == len(SECRET_VALUES)
    assert "secret" not in read_published_text(corpus)
