import codecs
import json
import random

import fasttext
import pytest

from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.settings import Settings
from finepdfs_assets.settings.language import LanguageSettings
from finepdfs_assets.stages.language import identify_languages, resolve_language_models
from tests.stages.language.texts import ENGLISH, GERMAN, RUSSIAN
from tests.support import read_rows, write_jsonl

NOISE = codecs.encode(ENGLISH, "rot13")
TEXTS = {"eng_Latn": ENGLISH, "gsw_Latn": GERMAN, "rus_Cyrl": RUSSIAN, "zxx_Latn": NOISE}


@pytest.fixture(scope="module")
def model_directory(tmp_path_factory):
    """Train a small model, and save it with the file names of GlotLID's repository."""
    model_directory, rng = tmp_path_factory.mktemp("glotlid"), random.Random(0)
    lines = [f"__label__{label} {' '.join(rng.sample(text.split(), 8))}\n" for label, text in [*TEXTS.items()] * 300]
    (model_directory / "train.txt").write_text("".join(lines), encoding="utf-8")
    model = fasttext.train_supervised(
        str(model_directory / "train.txt"), dim=8, minn=2, maxn=4, bucket=5000, epoch=10, lr=0.5, thread=1, verbose=0
    )
    model.save_model(str(model_directory / "model_v3.bin"))
    (model_directory / "model.bin").write_bytes(b"a later release")
    return model_directory


def test_finepdfs_profile_uses_glotlid():
    assert Settings(profile="finepdfs").language.model == "cis-lmu/glotlid"


def test_pages_with_line_breaks_get_model_labels(model_directory):
    languages = identify_languages(
        [GERMAN.replace(" ", "\n"), "", RUSSIAN, GERMAN], LanguageSettings(model=str(model_directory))
    )
    assert languages.per_page_languages == ["gsw_Latn", "unknown", "rus_Cyrl", "gsw_Latn"]
    assert (languages.language, languages.page_average_lid_score) == ("gsw_Latn", pytest.approx(2 / 3, abs=0.05))


def test_label_below_threshold_is_skipped(model_directory, tmp_path):
    (tmp_path / "th.json").write_text(json.dumps({"gsw_Latn": 0.9, "zxx_Latn": 1.00001}))
    settings = LanguageSettings(model=str(model_directory / "model_v3.bin"), thresholds_file=str(tmp_path / "th.json"))
    assert identify_languages([GERMAN, GERMAN, RUSSIAN], settings).language == "rus_Cyrl"
    languages = identify_languages([*[GERMAN] * 4, RUSSIAN], settings)
    assert (languages.language, languages.page_average_lid) == ("unknown", "gsw_Latn")
    assert identify_languages([NOISE, NOISE, ENGLISH], settings).language == "zxx_Latn"


def test_manifest_records_model_without_path(build, model_directory, tmp_path):
    texts = write_jsonl(tmp_path / "texts.jsonl", [{"text": GERMAN}, {"text": NOISE}])
    context = build(tmp_path / "corpus", texts, **{"language.model": str(model_directory), "ocr.engine": "none"})
    assert sorted(row["language"] for row in read_rows(tmp_path / "corpus")) == ["gsw_Latn", "zxx_Latn"]
    assert [row["language"] for row in read_rows(tmp_path / "corpus", "edu")] == ["gsw_Latn"]
    (source,) = context.corpus.get_sources()
    assert context.corpus.get_manifest("lid_shards", source).models["language"].startswith(f"{model_directory.name}@")


def test_invalid_model_file_is_rejected(model_directory, tmp_path):
    with pytest.raises(FinepdfsError, match="not a fastText model"):
        resolve_language_models(LanguageSettings(model=str(model_directory / "model.bin")))
    with pytest.raises(FinepdfsError, match=r"has 0 \.bin"):
        resolve_language_models(LanguageSettings(model=str(tmp_path)))


@pytest.mark.parametrize("fraction", [0.01, 0.5, 0.9999])
def test_truncated_model_is_rejected(model_directory, tmp_path, fraction):
    content = (model_directory / "model_v3.bin").read_bytes()
    (tmp_path / "truncated.bin").write_bytes(content[: int(fraction * len(content))])
    with pytest.raises(FinepdfsError, match="is truncated"):
        resolve_language_models(LanguageSettings(model=str(tmp_path / "truncated.bin")))
