"""The speed of `export`, beside datatrove's tokenizer step, and a check of both formats with datatrove's readers.

python -m benchmarks.export CORPUS [--peer-python PYTHON]

CORPUS is a built corpus with the default tokenizer. PYTHON has the packages of peers.txt.
"""

import argparse
import json
import subprocess
import tempfile
import time
from compression import zstd
from pathlib import Path

from finepdfs_assets import api
from finepdfs_assets.environment import prepare_environment
from finepdfs_assets.inference.tokens import get_tokenizer_path
from finepdfs_assets.operations.export import export
from finepdfs_assets.settings import Settings


def measure_export_seconds(corpus: str, directory: Path, format: str) -> float:
    start_time = time.process_time()
    api.export(directory / format, corpus, format=format)
    return time.process_time() - start_time


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--peer-python")
    arguments = parser.parse_args()
    prepare_environment()
    export.GROUP_BYTES = 2**62  # one task in this process, whose CPU time is measured
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        measure_export_seconds(arguments.corpus, directory, "parquet")  # imports the libraries
        seconds = {format: measure_export_seconds(arguments.corpus, directory, format) for format in export.SUFFIXES}
        megabytes = sum(len(zstd.decompress(path.read_bytes())) for path in directory.rglob("*.zst")) / 1e6
        for format, value in seconds.items():
            print(f"{format}: {value:.2f} CPU s, {megabytes / value:,.0f} MB/s for {megabytes:,.0f} MB of JSON Lines")
        if arguments.peer_python:
            paths = [directory / "jsonl/train", directory / "tokens/train"]
            command = [arguments.peer_python, "-P", Path(__file__).with_name("export_peer.py"), *paths]
            command.append(get_tokenizer_path(Settings().output.tokenizer))
            peer = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.splitlines()[-1])
            print(
                f"datatrove's tokenizer: {peer['seconds']:.2f} CPU s, {peer['seconds'] / seconds['tokens']:.1f} x ours"
            )
            print(f"datatrove read {peer['read_count']:,} documents; {peer['equal_count']:,} have the same tokens")


if __name__ == "__main__":
    main()
