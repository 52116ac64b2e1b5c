import sys
from contextlib import suppress

import pytest

from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.operations import intake
from finepdfs_assets.pipeline.runner import check_models
from finepdfs_assets.settings import Settings
from finepdfs_assets.settings.loading import FIELDS, merge_overrides, validate_settings
from finepdfs_assets.steps.graph import GRAPH


def load_settings(*assignments, config=None, stored=None):
    return validate_settings(merge_overrides(stored or {}, config, assignments))


def test_later_overrides_take_precedence(tmp_path):
    (config := tmp_path / "a.toml").write_text("[limits]\npages = 7\nseconds = 8\n")
    overrides = load_settings("limits.seconds=9", config=config, stored={"limits": {"pages": 1, "file_mb": 2}})
    assert (overrides.limits.file_mb, overrides.limits.pages, overrides.limits.seconds) == (2, 7, 9)


def test_a_profile_is_only_defaults():
    assert load_settings("profile=finepdfs").ocr.engine == "lmdeploy"
    assert load_settings("profile=finepdfs", "ocr.engine=none").ocr.engine == "none"
    assert load_settings("profile=default", stored={"profile": "finepdfs"}) == Settings()


@pytest.mark.parametrize(
    ("typed", "meant"), [("ocr.engin", "ocr.engine"), ("english_min_score", "quality.english_min_score")]
)
def test_a_mistyped_key_names_the_nearest(typed, meant, tmp_path):
    with pytest.raises(FinepdfsError, match=f"Did you mean {meant}"):
        load_settings(f"{typed}=1")
    (config := tmp_path / "a.toml").write_text(f"{typed} = 1")
    with pytest.raises(FinepdfsError, match=f"Did you mean {meant}"):
        load_settings(config=config)


@pytest.mark.parametrize("assignment", ["ocr.engine=paddle", "limits.pages=-1", "limits.seconds=nan", "limits.pages"])
def test_a_bad_value_names_its_key(assignment):
    with pytest.raises(FinepdfsError, match=assignment.partition("=")[0]):
        load_settings(assignment)


@pytest.mark.parametrize("value", ["9" * 5000, "[" * 3000, "~nobody-here/a:b", "a\0b", "\udcff", "{a={b=1}}"], ids=len)
def test_any_setting_refuses_or_stores_an_unusual_value(value):
    for key in [*FIELDS, "annotators.a", "filters.a"]:
        with suppress(FinepdfsError):
            settings = load_settings(f"{key}={value}")
            assert Settings.model_validate_json(settings.model_dump_json()) == settings


def test_a_file_from_a_windows_editor(tmp_path):
    (config := tmp_path / "a.toml").write_bytes(b'\xef\xbb\xbf[OCR]\r\n\r\nEngine = "None"\r\n')
    assert load_settings(config=config).ocr.engine == "none"
    config.write_text('[ocr]\nengine = "none"', encoding="utf-16")
    with pytest.raises(FinepdfsError, match="Save it as UTF-8"):
        load_settings(config=config)


def test_a_relative_path_is_anchored_at_its_file(tmp_path):
    (tmp_path / "router.json").touch()
    (config := tmp_path / "a.toml").write_text('route.model = "router.json"')
    assert load_settings(config=config).route.model == str(tmp_path.resolve() / "router.json")


def test_an_executor_that_is_not_installed_is_not_stored(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    monkeypatch.delitem(sys.modules, "finepdfs_assets.execution.cluster", raising=False)
    corpus = Corpus.open(tmp_path, create=True)
    with pytest.raises(FinepdfsError, match="`cluster` extra"):
        intake.store_settings(corpus, merge_overrides({}, None, ["execution.executor=dask", "ocr.engine=none"]))
    assert corpus.load_overrides() == {}


def test_every_setting_is_described():
    assert [key for key, field in FIELDS.items() if not field.description] == []


def test_the_settings_page_is_current():
    from tools.settings_page import PAGE, render_page

    assert PAGE.read_text(encoding="utf-8") == render_page(), "run: python tools/settings_page.py"


def test_every_missing_model_is_named_before_any_work():
    with pytest.raises(FinepdfsError, match=r"(?s)no such file.*quality\.edu_model.*no such file.*output\.tokenizer"):
        check_models(GRAPH, load_settings("quality.edu_model=nope.npz", "output.tokenizer=./nope"))
