"""A real vision model behind a real OpenAI-compatible server (`transformers serve`), on the CPU."""

import socket
import subprocess
import sys
import time
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path

import httpx
import pytest

from finepdfs_assets.inference.hub import find_model
from finepdfs_assets.settings import Settings
from finepdfs_assets.stages.ocr.outcome import Status
from finepdfs_assets.steps.ocr.recognition import check_engine
from tests.stages.ocr.scans import recognize_pages, render_text_image

pytestmark = [pytest.mark.extras, pytest.mark.timeout(900)]  # it shares the cores with the other suite
MODEL = "ibm-granite/granite-docling-258M"
SENTENCE = "The river carries sand to the sea."


@pytest.fixture
def granite_settings(tmp_path):
    if not all(map(find_spec, ("torch", "transformers", "fastapi", "openai", "accelerate"))):
        pytest.skip("needs the models and dev extras")
    find_model(MODEL, "ocr.model", ("*.json", "*.txt", "*.jinja", "model.safetensors"))
    with socket.create_server(("127.0.0.1", 0)) as probe_socket:
        port = probe_socket.getsockname()[1]
    command = [Path(sys.executable).with_name("transformers"), "serve", MODEL, "--device", "cpu", "--dtype", "float32"]
    with (
        (tmp_path / "log").open("w") as log,
        subprocess.Popen([*command, "--host", "127.0.0.1", "--port", str(port)], stdout=log, stderr=log) as server,
    ):
        try:
            while True:
                assert server.poll() is None, (tmp_path / "log").read_text()
                with suppress(httpx.TransportError):
                    httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False)
                    break
                time.sleep(0.5)
            yield {"engine": "server", "url": f"http://127.0.0.1:{port}/v1", "model": MODEL, "timeout_seconds": 800}
        finally:
            server.kill()


def test_granite_docling_recognizes_a_page(granite_settings):
    assert check_engine(Settings(ocr=granite_settings)) == {"ocr": MODEL}
    [outcome] = recognize_pages(render_text_image(SENTENCE, height=130), **granite_settings)
    assert (outcome.status, outcome.text, outcome.extractor) == (Status.TEXT, SENTENCE, "granite-docling")
