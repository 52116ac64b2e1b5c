import codecs
import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from py3langid.langid import MODEL_FILE, LanguageIdentifier

from finepdfs_assets.settings.language import LanguageSettings
from finepdfs_assets.stages.language import identify_languages
from finepdfs_assets.stages.language.ngrams import NgramTables
from tests.stages.language.texts import ENGLISH, FRENCH, GERMAN, RAIN, RUSSIAN
from tests.support import make_pdf, read_rows, write_jsonl

DEFAULT_SETTINGS = LanguageSettings()


@pytest.mark.parametrize("label", RAIN)
def test_labels_use_glotlid_format(label):
    languages = identify_languages([RAIN[label]], DEFAULT_SETTINGS)
    assert (languages.language, languages.page_average_lid, languages.full_doc_lid) == (label, label, label)
    assert languages.per_page_languages == [label]


@pytest.mark.parametrize("label", RAIN)
def test_label_is_invariant_to_repetition_and_case(label):
    assert identify_languages([" ".join([RAIN[label].upper()] * 40)], DEFAULT_SETTINGS).language == label


def test_pages_without_text_do_not_lower_score():
    unpadded, padded = (
        identify_languages([GERMAN], DEFAULT_SETTINGS),
        identify_languages(["", "17", GERMAN, "1.5 | 2.5 | 3.5 " * 40, "Fig. 2"], DEFAULT_SETTINGS),
    )
    assert padded.page_average_lid_score == unpadded.page_average_lid_score > 0.9
    assert padded.per_page_languages == ["unknown", "unknown", "deu_Latn", "unknown", "unknown"]


def test_short_pages_are_scored_together():
    words = FRENCH.split()
    languages = identify_languages(
        [" ".join(words[start : start + 5]) for start in range(0, len(words), 5)], DEFAULT_SETTINGS
    )
    assert (languages.language, set(languages.per_page_languages)) == ("fra_Latn", {"unknown"})


def test_score_is_mean_over_pages():
    languages = identify_languages([GERMAN, ENGLISH, GERMAN.replace("Meer", "Wasser")], DEFAULT_SETTINGS)
    assert languages.per_page_languages == ["deu_Latn", "eng_Latn", "deu_Latn"]
    assert (languages.language, languages.page_average_lid_score) == ("deu_Latn", pytest.approx(2 / 3, abs=0.05))


def test_full_doc_label_uses_first_40000_characters():
    languages = identify_languages([" ".join([FRENCH] * 200), *[" ".join([GERMAN] * 200)] * 3], DEFAULT_SETTINGS)
    assert (languages.full_doc_lid, languages.language) == ("fra_Latn", "deu_Latn")


def test_tables_are_scored_only_on_pages_without_prose():
    table = "\n".join(f"| {sentence} | 12 |" for sentence in ENGLISH.split(". ") * 20)
    assert identify_languages([f"{GERMAN} {GERMAN} {GERMAN}\n\n{table}"], DEFAULT_SETTINGS).language == "deu_Latn"
    assert identify_languages([table], DEFAULT_SETTINGS).language == "eng_Latn"


def test_latin_commands_do_not_change_label_of_russian_text():
    assert (
        identify_languages(
            [f"{RUSSIAN} sudo apt install the package and then reboot the machine " * 5], DEFAULT_SETTINGS
        ).language
        == "rus_Cyrl"
    )


@pytest.mark.parametrize(
    "text",
    [
        codecs.encode(ENGLISH, "rot13"),
        "".join(chr(ord(c) + 3) if c.isalpha() else c for c in GERMAN),
        RUSSIAN.encode("cp1251").decode("latin-1"),
        RUSSIAN.encode().decode("cp1252", "ignore"),
        "".join(random.Random(0).choices("abcdefghijklmnopqrstuvwxyz     ", k=600)),
        "".join(random.Random(0).choices([*map(chr, range(0x13A0, 0x13F0)), *" " * 20], k=600)),
        "\ufffd" * 600,
    ],
    ids=["cipher", "shifted", "cp1251", "utf-8", "latin", "cherokee", "unmapped"],
)
def test_garbled_text_is_unknown(text):
    assert identify_languages([text] * 2, DEFAULT_SETTINGS).language == "unknown"


@pytest.mark.parametrize("seed", range(5))
def test_shuffled_persian_is_not_labelled_as_rare_language(seed):
    letters = RAIN["fas_Arab"] * 4
    shuffled = "".join(random.Random(seed).sample(letters, len(letters)))
    assert identify_languages([shuffled], DEFAULT_SETTINGS).language in ("unknown", "fas_Arab")


def test_code_switching_is_dropped_only_when_enabled():
    strict = LanguageSettings(drop_code_switching=True)
    assert identify_languages([GERMAN, ENGLISH], DEFAULT_SETTINGS).drop_reason is None
    assert identify_languages([GERMAN, ENGLISH], strict).drop_reason == "code_switching"
    assert identify_languages([GERMAN, "", "2", ENGLISH, GERMAN], strict).drop_reason is None
    assert identify_languages([], strict).drop_reason is None


def test_log_odds_match_py3langid():
    reference, tables = LanguageIdentifier.from_model_file(MODEL_FILE), NgramTables()
    texts = [text.encode() for text in RAIN.values()]
    for text, ngrams in zip(texts, tables.count_ngrams(texts), strict=True):
        np.testing.assert_allclose(ngrams.log_odds + reference.nb_pc, reference._raw_score(text), rtol=1e-4)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(st.lists(st.lists(st.text(st.characters()) | st.sampled_from([*RAIN.values(), "|", "\n"])).map("".join)))
def test_any_pages_yield_valid_columns(pages):
    languages = identify_languages(pages, DEFAULT_SETTINGS)
    assert len(languages.per_page_languages) == len(pages)
    assert 0 <= languages.page_average_lid_score <= 1
    assert 0 <= languages.full_doc_lid_score <= 1
    assert languages.language in ("unknown", languages.page_average_lid)


def test_page_languages_match_published_pages(build, tmp_path):
    make_pdf(tmp_path / "in/mixed.pdf", GERMAN, "", FRENCH, GERMAN.replace("Meer", "Wasser"))
    texts = write_jsonl(tmp_path / "noise.jsonl", [{"id": "noise", "text": codecs.encode(ENGLISH, "rot13")}])
    build(tmp_path / "corpus", tmp_path / "in", texts, **{"ocr.engine": "none"})
    by_language = {row["language"]: row for row in read_rows(tmp_path / "corpus")}
    assert by_language["deu_Latn"]["page_numbers"] == [1, 3, 4]
    assert by_language["deu_Latn"]["per_page_languages"] == ["deu_Latn", "fra_Latn", "deu_Latn"]
    assert by_language["unknown"]["id"] == "noise"
