import io
import json
import shutil
from compression import zstd

import numpy as np
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

from finepdfs_assets import FinepdfsError, api
from finepdfs_assets.cli import main
from finepdfs_assets.inference.tokens import get_tokenizer_path
from finepdfs_assets.operations.export import export as exporting
from finepdfs_assets.operations.takedown.editing import take_down
from tests.support import generate_prose, read_rows, write_jsonl

GPT2_EOS = 50256
GERMAN = "Der Fluss trägt im Frühling viel Wasser aus den Bergen in das Tal, wo die Bauern ihre Felder bestellen."


@pytest.fixture(scope="module")
def corpus(tmp_path_factory, build):
    directory = tmp_path_factory.mktemp("export")
    texts = [generate_prose(seed, 8 + seed % 9) for seed in range(60)]
    texts += [GERMAN, f"{generate_prose(99)} Models end a document with <|endoftext|> or </s> in their data."]
    rows = [{"id": f"d{index}", "text": text} for index, text in enumerate(texts)]
    build(directory / "corpus", write_jsonl(directory / "t.jsonl", rows), **{"output.test_share": 0.1})
    return directory / "corpus"


def read_json_lines(directory):
    paths = sorted(directory.rglob("*.jsonl.zst"))
    return [json.loads(line) for path in paths for line in io.BytesIO(zstd.decompress(path.read_bytes()))]


def read_token_documents(directory):
    documents = []
    for path in sorted(directory.rglob("*.ds")):
        tokenizer_line, token_count, _ = path.with_suffix(".ds.metadata").read_text().split("\n")
        ids = np.fromfile(path, f"<u{tokenizer_line.rpartition('|')[2]}")
        *parts, remainder = np.split(ids, np.fromfile(f"{path}.index", "<i8"))
        assert len(ids) == int(token_count) and not len(remainder)
        documents += [part.tolist() for part in parts]
    return documents


def read_files(directory):
    return {path.relative_to(directory): path.read_bytes() for path in directory.rglob("*") if path.is_file()}


def sort_by_id(rows):
    return sorted(rows, key=lambda row: row["id"])


def test_json_lines_and_parquet_hold_every_column_and_keep_the_test_split_apart(corpus, tmp_path):
    expected_rows = sort_by_id(read_rows(corpus))
    result = api.export(tmp_path / "jsonl", corpus)
    records = read_json_lines(tmp_path / "jsonl")
    assert all(list(record) == ["id", "text", "source", "metadata"] for record in records)
    assert sort_by_id(record | record.pop("metadata") for record in map(dict, records)) == expected_rows
    test_ids = {
        id for path in corpus.glob("datasets/full/data/*/test/*") for id in pq.read_table(path)["id"].to_pylist()
    }
    assert test_ids == {record["id"] for record in read_json_lines(tmp_path / "jsonl/test")}
    assert result.documents == {"train": len(expected_rows) - len(test_ids), "test": len(test_ids)} and test_ids
    files = api.export(tmp_path / "parquet", corpus, format="parquet").files
    assert sort_by_id(row for path in files for row in pq.read_table(path).to_pylist()) == expected_rows


def test_token_shards_decode_to_the_documents_in_a_seeded_order(corpus, tmp_path, monkeypatch):
    import fastokens

    tokenizer = fastokens.Tokenizer.from_file(str(get_tokenizer_path("openai-community/gpt2")))
    result = api.export(tmp_path / "one", corpus, format="tokens")
    documents = read_token_documents(tmp_path / "one")
    assert all(ids.index(GPT2_EOS) == len(ids) - 1 for ids in documents)
    assert sorted(tokenizer.decode(ids[:-1]) for ids in documents) == sorted(row["text"] for row in read_rows(corpus))
    assert sum(result.tokens.values()) == sum(map(len, documents))

    api.export(tmp_path / "reseeded", corpus, format="tokens", seed=1)
    reseeded_documents = read_token_documents(tmp_path / "reseeded")
    assert reseeded_documents != documents and sorted(reseeded_documents) == sorted(documents)

    monkeypatch.setattr(exporting, "GROUP_BYTES", 1)
    monkeypatch.setattr(exporting, "SHARD_TOKENS", 2000)
    assert len(api.export(tmp_path / "many", corpus, format="tokens", workers=2).files) > 4
    assert read_token_documents(tmp_path / "many") == documents


def test_tokenizer_with_over_65536_ids_gets_four_bytes_and_needs_a_known_eos_token(corpus, tmp_path):
    vocabulary = {"?": 0, "END": 1} | {f"w{index}": index for index in range(2, 70_000)} | {"river": 70_000}
    specification = {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": {"type": "Whitespace"},
        "model": {"type": "WordLevel", "vocab": vocabulary, "unk_token": "?"},
    }
    (path := tmp_path / "tokenizer.json").write_text(json.dumps(specification))
    with pytest.raises(FinepdfsError, match="--eos-token"):
        api.export(tmp_path / "out", corpus, format="tokens", tokenizer=str(path))
    api.export(tmp_path / "out", corpus, format="tokens", tokenizer=str(path), eos_token="END")
    assert {id for ids in read_token_documents(tmp_path / "out") for id in ids} == {0, 1, 70_000}


def test_where_and_sample_select_the_same_documents_each_time(corpus, tmp_path):
    def export_ids(name, **options):
        api.export(tmp_path / name, corpus, **options)
        return {record["id"] for record in read_json_lines(tmp_path / name)}

    assert export_ids("german", where="language = 'deu_Latn'") == {"d60"}
    small_sample, large_sample = export_ids("small", sample=0.2), export_ids("large", sample=0.6)
    assert set() < small_sample < large_sample and 25 < len(large_sample) < 50
    assert export_ids("cleaned", sample=0.2, dataset="cleaned") == small_sample
    export_ids("again", sample=0.2)
    assert read_files(tmp_path / "again") == read_files(tmp_path / "small")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--where", "tokens > 5"], "tokens"),
        (["--where", "token_count >"], "condition"),
        (["--where", "token_count < 0"], "select no document"),
        (["--sample", "10"], "fraction"),
        (["--sample", "nan"], "fraction"),
        (["--tokenizer", "x"], "needs the format `tokens`"),
        (["--format", "parquet"], "would delete"),
        (["--dataset", "cleaned"], "would delete"),
    ],
)
def test_bad_option_leaves_the_earlier_export(corpus, tmp_path, options, message):
    arguments = ["export", "--corpus", str(corpus), "--out", str(tmp_path)]
    assert "train: " in CliRunner().invoke(main, arguments).output
    files = read_files(tmp_path)
    result = CliRunner().invoke(main, arguments + options)
    assert result.exit_code == 1 and message in result.output
    assert read_files(tmp_path) == files


def test_pending_takedown_is_refused_and_the_next_export_removes_the_document(corpus, tmp_path, build, monkeypatch):
    corpus = shutil.copytree(corpus, tmp_path / "corpus")
    with monkeypatch.context() as patch:
        patch.setattr(exporting, "GROUP_BYTES", 1)
        api.export(tmp_path / "out", corpus, workers=1)
    with api.open_build_context(corpus, "a test") as context:
        take_down(context, ["d60"])
    with pytest.raises(FinepdfsError, match="takedown"):
        api.export(tmp_path / "out", corpus)
    build(corpus)
    api.export(tmp_path / "out", corpus)
    assert sorted(record["id"] for record in read_json_lines(tmp_path / "out")) == sorted(
        f"d{index}" for index in range(62) if index != 60
    )
