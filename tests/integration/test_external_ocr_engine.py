"""An OCR engine that is one file outside the package, named only in the settings."""

import json
import os
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.execution.pool_factory import open_pool
from finepdfs_assets.settings import Settings
from finepdfs_assets.settings.loading import validate_settings
from finepdfs_assets.settings.ocr import BUILT_IN_ENGINES
from finepdfs_assets.stages.ocr.engines.registry import ENGINES
from tests.stages.ocr.scans import ENGLISH, create_scan_pdf, render_text_image
from tests.support import RecordingProgress, generate_prose, get_balanced_status, read_rows

ENGINE = "my_ocr:MyEngine"
needs_dask = pytest.mark.skipif(not find_spec("distributed"), reason="needs the cluster extra")


@pytest.fixture
def source(tmp_path, monkeypatch):
    """A directory with a scan. The example of the documentation is importable as `my_ocr`."""
    page = (Path(__file__).parents[2] / "docs/ocr.md").read_text(encoding="utf-8")
    (module_directory := tmp_path / "modules").mkdir()
    (module_directory / "my_ocr.py").write_text(re.search(r"```python\n(.*?)```", page, re.S)[1])
    (module_directory / "broken_ocr.py").write_text("raise RuntimeError('no licence key')")
    monkeypatch.syspath_prepend(module_directory)
    monkeypatch.setenv("PYTHONPATH", str(module_directory), prepend=os.pathsep)
    (source := tmp_path / "pdfs").mkdir()
    (source / "scan.pdf").write_bytes(create_scan_pdf(generate_prose(1), render_text_image(ENGLISH)))
    return source


@pytest.mark.parametrize("executor", ["local", pytest.param("dask", marks=[needs_dask, pytest.mark.extras])])
def test_external_engine_recognizes_a_scan_in_worker_processes(build, source, tmp_path, executor):
    settings = {"ocr.engine": ENGINE, "execution.executor": executor, "execution.workers": 1}
    with open_pool(validate_settings(settings).execution) as pool:
        context = build(tmp_path / "corpus", source, pool=pool, **settings, **{"quality.english_min_score": -10})
        build(tmp_path / "corpus", pool=pool, progress=(progress := RecordingProgress()))
    [row] = read_rows(tmp_path / "corpus")
    assert row["per_page_extractors"] == ["pymupdf", "my-ocr"]
    assert row["text"].endswith(ENGLISH)
    [source_name] = context.corpus.get_sources()
    assert context.corpus.get_manifest("ocr_extractions", source_name).models == {"ocr": "my-ocr 1"}
    assert get_balanced_status(tmp_path / "corpus").kept == 1
    assert not progress.steps


@pytest.mark.parametrize(
    ("engine", "expected_message"),
    [
        ("rapid", "must be builtin, rapidocr, tesseract"),
        ("my_ocr.MyEngine", "such as my_package.module:MyEngine"),
        ("my_orc:MyEngine", "No module named 'my_orc'"),
        ("my_ocr:MyEngin", "no attribute 'MyEngin'"),
        ("broken_ocr:MyEngine", "no licence key"),
        ("my_ocr:RecognizedLine", "must be a subclass of"),
        ("my_ocr:CpuEngine", "must implement get_scripts, recognize_lines, resolve_models"),
    ],
)
def test_invalid_engine_is_reported_before_any_work(build, source, tmp_path, engine, expected_message):
    progress = RecordingProgress()
    with pytest.raises(FinepdfsError, match=f"ocr.engine.*{expected_message}"):
        build(tmp_path / "corpus", source, progress=progress, **{"ocr.engine": engine})
    assert not progress.steps


def test_settings_accept_exactly_the_registered_names_in_any_case():
    assert tuple(ENGINES) == BUILT_IN_ENGINES
    assert [Settings(ocr={"engine": f" {name.upper()} "}).ocr.engine for name in ENGINES] == list(ENGINES)


def test_creating_an_engine_imports_no_heavy_library():
    script = """
import json, sys
from finepdfs_assets.settings import Settings
from finepdfs_assets.stages.ocr.engines.registry import ENGINES, create_engine
for name in ENGINES:
    create_engine(Settings(ocr={"engine": name})).get_zoom_function()
print(json.dumps(list(sys.modules)))
"""
    modules = json.loads(subprocess.check_output([sys.executable, "-c", script]))
    assert not {"cv2", "httpx", "numpy", "onnxruntime", "pymupdf", "rapidocr"} & set(modules)
