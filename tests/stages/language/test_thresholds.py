import json
import random

import pytest
from click.testing import CliRunner

from finepdfs_assets.cli import main
from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.settings.language import LanguageSettings
from finepdfs_assets.stages.language import identify_languages, resolve_language_models
from finepdfs_assets.stages.language.thresholds import (
    UNREACHABLE_THRESHOLD,
    Prediction,
    fit_thresholds,
    read_thresholds,
)
from tests.stages.language.texts import ENGLISH, GERMAN
from tests.support import write_jsonl


@pytest.mark.parametrize("seed", range(20))
def test_fit_matches_exhaustive_search(seed):
    rng = random.Random(seed)
    predictions = [Prediction("a", "a", round(rng.betavariate(4, 1), 2)) for _ in range(40)]
    predictions += [Prediction("b", "a", round(rng.betavariate(1 + seed % 5, 2), 2)) for _ in range(40)]
    false_negatives = [Prediction("a", "b", 0.5)] * 10

    def compute_f_beta(threshold):
        is_correct = [prediction.true_label == "a" for prediction in predictions if prediction.score > threshold]
        precision, recall = sum(is_correct) / max(len(is_correct), 1), sum(is_correct) / 50
        return 1.01 * precision * recall / (0.01 * precision + recall) if precision >= 0.9 and recall >= 0.1 else 0

    fit = fit_thresholds(predictions + false_negatives)["a"]
    assert compute_f_beta(fit.threshold) == pytest.approx(
        max(compute_f_beta(step / 100 + 0.001) for step in range(5, 101))
    )


def test_imprecise_label_never_passes_and_label_without_samples_is_skipped():
    fits = fit_thresholds([Prediction(truth, "glk_Arab", 0.99) for truth in ["glk_Arab", *["fas_Arab"] * 4] * 10])
    assert fits["glk_Arab"].threshold == UNREACHABLE_THRESHOLD
    assert "nob_Latn" not in fit_thresholds([Prediction("dan_Latn", "nob_Latn", 0.6)] * 20)


def test_fitted_thresholds_reject_mixed_documents(tmp_path):
    mixed = "Der Fluss river und das Meer sea, die Wolke cloud oder der Regen rain, im Winter snow wind storm sun"
    unfitted_language = identify_languages([mixed], LanguageSettings()).language
    samples = [{"text": GERMAN, "language": "DEU-latn "}, {"text": ENGLISH, "language": "eng_Latn"}]
    write_jsonl(tmp_path / "samples.jsonl", [*samples, {"text": mixed, "language": "unknown"}] * 10)
    result = CliRunner().invoke(main, ["fit-thresholds", f"{tmp_path}/samples.jsonl", "--out", f"{tmp_path}/th.json"])
    assert result.exit_code == 0, result.output
    assert json.loads((tmp_path / "th.json").read_text()).keys() == {"deu_Latn", "eng_Latn"}
    fitted = LanguageSettings(thresholds_file=str(tmp_path / "th.json"))
    assert unfitted_language != "unknown"
    assert [identify_languages([text], fitted).language for text in (GERMAN, mixed)] == ["deu_Latn", "unknown"]


def test_samples_with_other_label_format_are_rejected(tmp_path):
    write_jsonl(tmp_path / "samples.jsonl", [{"text": GERMAN, "language": "de"}] * 10)
    result = CliRunner().invoke(main, ["fit-thresholds", f"{tmp_path}/samples.jsonl", "--out", f"{tmp_path}/th.json"])
    assert (result.exit_code, "deu_Latn" in result.output, (tmp_path / "th.json").exists()) == (1, True, False)


def test_samples_file_is_never_overwritten(tmp_path):
    samples = write_jsonl(tmp_path / "samples.jsonl", [{"text": GERMAN, "language": "deu_Latn"}] * 10)
    unfitted_language = samples.read_bytes()
    result = CliRunner().invoke(main, ["fit-thresholds", str(samples), "--out", str(samples)])
    assert (result.exit_code, samples.read_bytes()) == (2, unfitted_language)


def test_bom_crlf_and_label_case_do_not_change_thresholds(tmp_path):
    (tmp_path / "a.json").write_text('{"eng_Latn": 0.4, "deu_Latn": 0.05}')
    (tmp_path / "b.json").write_bytes(b'\xef\xbb\xbf{\r\n"DEU_latn": 0,\r\n"__label__eng_Latn": "0.4"\r\n}\r\n')
    (tmp_path / "c.json").write_text('{"eng_Latn": 0.5, "deu_Latn": 0.05}')
    plain, windows, changed = (
        resolve_language_models(LanguageSettings(thresholds_file=f"{tmp_path}/{name}.json")) for name in "abc"
    )
    assert plain == windows != changed
    assert read_thresholds(f"{tmp_path}/b.json") == {"eng_Latn": 0.4, "deu_Latn": 0.05}


@pytest.mark.parametrize(
    ("content", "cause"),
    [('{"eng_Latn": 40}', "eng_Latn"), ("[0.4]", "object"), ("", "JSON"), ('{"en": 0.4}', "script"), (None, "No such")],
)
def test_invalid_file_error_names_cause(tmp_path, content, cause):
    if content is not None:
        (tmp_path / "th.json").write_text(content)
    with pytest.raises(FinepdfsError, match=cause):
        resolve_language_models(LanguageSettings(thresholds_file=f"{tmp_path}/th.json"))
