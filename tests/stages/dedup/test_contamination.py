"""Overlap with evaluation texts, and their file formats."""

import gzip
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.settings.dedup import DecontaminateSettings
from finepdfs_assets.stages.dedup.contamination import EvaluationIndex, load_evaluation_index, validate_evaluation_texts

LONG_TEXT = "A baker sells 48 rolls on Monday, and half as many on Tuesday. How many rolls does she sell in both days?"
SHORT_TEXT = "Which river flows through the old town of Basel into France?"
CHINESE_TEXT = "一个面包师星期一卖了四十八个面包，星期二卖了一半，两天一共卖了多少个面包？"
NUMBER_SEQUENCE = " ".join(map(str, range(1, 30)))
INDEX = EvaluationIndex(
    [("long", LONG_TEXT), ("short", SHORT_TEXT), ("zh", CHINESE_TEXT), ("n", NUMBER_SEQUENCE), ("tiny", "Yes it is")],
    13,
)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"Exercise 4. {LONG_TEXT.upper().replace(' ', chr(10))} Answer below.", "long"),
        (f"Exercise 4. {' '.join(LONG_TEXT.split()[:13])} and so on", "long"),
        (f"Exercise 4. {' '.join(LONG_TEXT.split()[:12])} and so on", None),
        (LONG_TEXT.replace("48", "96").replace("How many", "What"), None),
        (f"Quiz: {SHORT_TEXT} Think.", "short"),
        (SHORT_TEXT.replace("France", "Germany"), None),
        (f"练习：{CHINESE_TEXT}请回答", "zh"),
        (f"Calendar {NUMBER_SEQUENCE}", None),
        ("Yes it is", None),
        ("", None),
    ],
)
def test_quotation_is_detected(text, expected):
    assert INDEX.find_quoted_text(text) == expected


def load_validated_index(path):
    validate_evaluation_texts(str(path))
    return load_evaluation_index.__wrapped__(DecontaminateSettings(texts=str(path)), "")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("set.TXT", f"\ufeff\r\n{LONG_TEXT}\r\n"),
        ("set.jsonl", f"\ufeff{{}}\r\n{json.dumps({'id': 1, 'turns': [{'question': LONG_TEXT}]})}\r\n\r\n"),
        ("set.jsonl", f"\ufeff\r\n{{}}\r\n\r\n{json.dumps({'question': LONG_TEXT})}\r\n"),
        ("set.jsonl.gz", f"{{}}\n{json.dumps({'question': LONG_TEXT})}\n"),
        ("set.json", json.dumps([{"question": "none"}, {"question": LONG_TEXT}])),
        ("set.csv", f'question,answer\r\n"{LONG_TEXT}",72\r\n'),
        ("set.csv", f"question;answer\r\n{LONG_TEXT.replace(' ', ', ')};72\r\n"),
        ("set.csv", f"Our questions, 2026\n{LONG_TEXT.replace(' ', ', ')};72\nAnother;3\n"),
        ("set.tsv", f"question\tanswer\n{LONG_TEXT}\t72\n"),
        ("set.parquet", None),
    ],
)
def test_each_file_format_is_read(tmp_path, name, content):
    if content is None:
        pq.write_table(pa.table({"choices": [["a"], [LONG_TEXT]], "answer": [1, 2]}), tmp_path / name)
    else:
        (tmp_path / name).write_bytes(gzip.compress(content.encode()) if name.endswith(".gz") else content.encode())
    assert (
        load_validated_index(tmp_path / name).find_quoted_text(LONG_TEXT)
        == load_validated_index(tmp_path).find_quoted_text(LONG_TEXT)
        == f"{name} row 2"
    )


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("set.jsonl", b'{"a": "b"}\n{"a": ', "row 2"),
        ("set.txt", LONG_TEXT.encode("utf-16"), "UTF-8"),
        ("set.txt", b"too short\n", "no text of 8 words"),
        ("set.parquet", b"not parquet", "Can't read"),
        ("set.docx", b"", "no file ends in"),
    ],
)
def test_unusable_files_are_rejected(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(FinepdfsError, match=message):
        load_validated_index(tmp_path / name)


@pytest.mark.parametrize(
    ("evaluation_text", "expected"),
    [
        ("one two three four five six seven eight nine", "one two three four five six seven eight nine"),
        ("a b c d e f g h i j k l m n o p", "a b c d e f g h i j k l m"),
        ("面包师周一卖出四十八个面包周二卖出一半请问她总共卖出多少", "面包师周一卖出四十八个面包周二卖出一半请"),
    ],
)
def test_quotation_is_located(evaluation_text, expected):
    index = EvaluationIndex([("name", evaluation_text)], 13)
    for text in (evaluation_text, f"Words before it: {evaluation_text} and some after it."):
        assert text[slice(*index.locate_quotation(text))] == expected
