"""Runs LMDeploy's server on this machine's GPU while there are pages to recognize."""

import os
import shutil
import socket
import subprocess
import sysconfig
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

import httpx

from finepdfs_assets.errors import FinepdfsError, create_missing_extra_error
from finepdfs_assets.processes import start_process_group

HOST = "127.0.0.1"  # the server reads local files that a request names, so it never listens on the network
CONTEXT_TOKENS = 8096  # as in the published recipe
START_TIMEOUT_SECONDS = 1200
STOP_TIMEOUT_SECONDS = 20


def count_visible_gpus() -> int:
    try:
        listing = subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True, timeout=60).stdout
    except OSError, subprocess.TimeoutExpired:
        return 0
    count = sum(line.startswith("GPU ") for line in listing.splitlines())
    if (visible_devices := os.environ.get("CUDA_VISIBLE_DEVICES")) is None:
        return count
    return min(count, sum(name.strip() not in ("", "-1", "NoDevFiles") for name in visible_devices.split(",")))


def find_command(gpu_count: int) -> str:
    """Return the path of `lmdeploy`. Raise `FinepdfsError` if it or `gpu_count` GPUs are missing."""
    if (count := count_visible_gpus()) < gpu_count:
        requirement = "an NVIDIA GPU" if gpu_count == 1 else f"{gpu_count} NVIDIA GPUs"
        raise FinepdfsError(
            f"ocr.engine=lmdeploy needs {requirement}, and this machine has "
            f"{count or 'none'}. Set ocr.engine=rapidocr to read on the CPU, or ocr.engine=server and ocr.url."
        )
    if command := shutil.which("lmdeploy") or shutil.which("lmdeploy", path=sysconfig.get_path("scripts")):
        return command
    raise create_missing_extra_error("ocr.engine=lmdeploy", "gpu")


@contextmanager
def run_server(model_directory: Path, name: str, gpu_count: int, wait_for_exit: bool = False) -> Iterator[str]:
    """Start a server for the model in `model_directory`, and yield its URL once it is healthy.

    Afterwards stop it, or with `wait_for_exit` wait until it exits by itself.
    """
    with socket.create_server((HOST, 0)) as probe_socket:
        port = probe_socket.getsockname()[1]
    options = {
        "server-name": HOST,
        "server-port": port,
        "model-name": name,
        "session-len": CONTEXT_TOKENS,
        "tp": gpu_count,
    }
    command = [find_command(gpu_count), "serve", "api_server", str(model_directory), "--backend", "pytorch"]
    command += [part for option, value in options.items() for part in (f"--{option}", str(value))]
    with tempfile.TemporaryFile() as log, start_process_group(command, log, STOP_TIMEOUT_SECONDS) as server:
        _wait_until_healthy(server, f"http://{HOST}:{port}/health", log)
        yield f"http://{HOST}:{port}/v1"
        if wait_for_exit:
            server.wait()


def _wait_until_healthy(server: subprocess.Popen[bytes], url: str, log: IO[bytes]) -> None:
    deadline = time.monotonic() + START_TIMEOUT_SECONDS
    with httpx.Client(trust_env=False) as client:
        while server.poll() is None and time.monotonic() < deadline:
            with suppress(httpx.HTTPError):
                if client.get(url).is_success:
                    return
            time.sleep(0.25)
    log.seek(max(0, log.seek(0, os.SEEK_END) - 1500))
    failure = (
        f"wasn't ready after {START_TIMEOUT_SECONDS} s"
        if server.poll() is None
        else f"ended with status {server.returncode}"
    )
    raise FinepdfsError(f"LMDeploy {failure}. The end of its log:\n{log.read().decode(errors='replace').strip()}")
