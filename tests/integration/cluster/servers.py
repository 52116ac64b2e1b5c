"""Runs real servers on loopback, and stops them when their test ends."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pytest

HOST = "127.0.0.1"


def find_program(name, *extra_directories):
    path = shutil.which(name, path=os.pathsep.join([os.environ["PATH"], *map(str, extra_directories)]))
    if path is None:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"needs `{name}` on PATH; see .ci/run")
    return path


def find_free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server((HOST, 0))).getsockname()[1] for _ in range(count)]


def wait_until(condition, description, timeout_seconds=240):
    deadline = time.monotonic() + timeout_seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {description}"
        time.sleep(0.05)
    return result


@contextmanager
def run_process(command, log_path, stop_signal=signal.SIGKILL, **options):
    with open(log_path, "ab") as output:
        process = subprocess.Popen(
            list(map(str, command)), stdout=output, stderr=subprocess.STDOUT, start_new_session=True, **options
        )
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, stop_signal)
        process.wait()


@contextmanager
def run_seaweedfs(directory):
    """Yield the S3 endpoint, which accepts the key `test` and has the bucket `test`."""
    import boto3
    from botocore.config import Config
    from botocore.exceptions import BotoCoreError, ClientError

    weed = find_program("weed")
    names = [f"-{part}.port{kind}" for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")]
    ports = dict(zip(names, find_free_ports(len(names)), strict=True))
    user = {"name": "test", "credentials": [{"accessKey": "test", "secretKey": "test"}], "actions": ["Admin"]}
    (directory / "s3.json").write_text(json.dumps({"identities": [user]}))
    command = [weed, "server", f"-dir={directory}", f"-ip={HOST}", f"-ip.bind={HOST}", "-master.telemetry=false"]
    command += [
        "-s3",
        "-s3.config=s3.json",
        "-s3.port.iceberg=0",
        "-s3.localSocket=s3.sock",
        "-filer.localSocket=filer.sock",
    ]
    command += [
        "-master.volumeSizeLimitMB=64",
        "-volume.max=32",
        "-volume.minFreeSpace=0",
        "-master.electionTimeout=1s",
    ]
    endpoint = f"http://{HOST}:{ports['-s3.port']}"
    client = boto3.client("s3", endpoint_url=endpoint, config=Config(retries={"total_max_attempts": 1}))

    def is_ready():
        assert server.poll() is None, (directory / "log").read_text()
        time.sleep(0.2)
        with suppress(BotoCoreError, ClientError):
            client.create_bucket(Bucket="test")
        with suppress(BotoCoreError, ClientError):
            return client.put_object(Bucket="test", Key="ready", Body=b"yes")

    with run_process(
        [*command, *(f"{name}={port}" for name, port in ports.items())], directory / "log", cwd=directory
    ) as server:
        wait_until(is_ready, "SeaweedFS")
        yield endpoint


@contextmanager
def run_postgres():
    """Yield the port of a server whose user and database are both `dagster`."""
    initdb = Path(find_program("initdb", *sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True))).resolve()
    user_options = {"user": "nobody"} if os.geteuid() == 0 else {}  # Postgres refuses root
    [port] = find_free_ports(1)
    with tempfile.TemporaryDirectory() as directory:
        if user_options:
            shutil.chown(directory, "nobody")
        options = {"cwd": directory, **user_options}
        subprocess.run([initdb, "data", "-U", "dagster", "-A", "trust", "-E", "UTF8", "-N"], check=True, **options)
        command = [initdb.with_name("postgres"), "-D", "data", "-h", HOST, "-p", port, "-k", "", "-F"]
        createdb_command = [initdb.with_name("createdb"), "-h", HOST, "-p", str(port), "-U", "dagster", "dagster"]
        with run_process(command, f"{directory}/log", signal.SIGQUIT, **options):
            wait_until(lambda: subprocess.run(createdb_command, capture_output=True).returncode == 0, "Postgres")
            yield port


class DaskCluster(ExitStack):
    """A scheduler and workers, started with the `dask` command."""

    def __init__(self, directory):
        super().__init__()
        self.directory = directory
        self.environment = os.environ | {
            "PYTHONPATH": str(Path(__file__).parents[3]),
            "DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED": "False",
        }

    def __enter__(self):
        [port] = find_free_ports(1)
        self.address = f"tcp://{HOST}:{port}"
        self.scheduler = self._start_process("scheduler", "--port", port)
        return self

    def add_worker(self, *options):
        return self._start_process("worker", self.address, "--nthreads=1", "--memory-limit=0", *options)

    def _start_process(self, *arguments):
        command = [sys.executable, "-m", "dask", *arguments, "--host", HOST, "--no-dashboard"]
        command += ["--dashboard-address", f"{HOST}:0"]
        return self.enter_context(
            run_process(command, self.directory / "dask.log", env=self.environment, cwd=self.directory)
        )
