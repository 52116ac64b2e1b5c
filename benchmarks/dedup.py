"""MinHash, PII and token counting: speed beside the peers, and recall at known similarity.

python -m benchmarks.dedup --yardstick DIR [--peer-python PYTHON]

PYTHON is the interpreter of an environment with `datatrove spacy regex xxhash<4 tokenizers nltk`.
"""

import argparse
import json
import random
import subprocess
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from finepdfs_assets.environment import prepare_environment


def measure_cpu_seconds(function: Callable[[str], object], texts: list[str]) -> float:
    function(texts[0])
    start_time = time.process_time()
    for text in texts:
        function(text)
    return time.process_time() - start_time


def measure_datatrove_seconds(python: str, texts: list[str]) -> float:
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "texts.json").write_text(json.dumps(texts))
        command = [python, "-P", str(Path(__file__).with_name("dedup_peer.py")), f"{directory}/texts.json"]
        return float(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.split()[-1])


def measure_speeds(texts: list[str], peer_python: str | None) -> dict[str, float]:
    from datasketch import MinHash
    from tokenizers import Tokenizer
    from xxhash import xxh32_intdigest

    from finepdfs_assets.inference.tokens import find_tokenizer, load_token_counter
    from finepdfs_assets.settings import Settings
    from finepdfs_assets.stages.dedup.minhash import MinHasher
    from finepdfs_assets.stages.release.privacy.redact import redact_text

    settings, empty_sketch = Settings(), MinHash(320, hashfunc=xxh32_intdigest)
    tokenizer = Tokenizer.from_file(str(find_tokenizer(settings.output.tokenizer).path / "tokenizer.json")).compile()

    def sign_with_plain_datasketch(text: str) -> None:
        words = text.lower().split()
        empty_sketch.copy().update_batch([" ".join(words[n : n + 5]).encode() for n in range(len(words) - 4)])

    functions = {
        "MinHash with normalisation, ours": MinHasher(settings.dedup).compute_signature,
        "MinHash on lower-cased words, datasketch": sign_with_plain_datasketch,
        "gpt2 token counts, ours": load_token_counter(settings.output.tokenizer),
        "gpt2 token counts, tokenizers": tokenizer.encode,
        "PII replacement, ours": redact_text,
    }
    seconds = {name: measure_cpu_seconds(function, texts) for name, function in functions.items()}
    if peer_python:
        seconds["MinHash with normalisation, datatrove"] = measure_datatrove_seconds(peer_python, texts)
    megabytes = sum(len(text.encode()) for text in texts) / 1e6
    return {name: megabytes / seconds[name] for name in sorted(seconds)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--yardstick", type=Path, required=True)
    parser.add_argument("--peer-python")
    options = parser.parse_args()
    prepare_environment()
    import pyarrow.parquet as pq

    from benchmarks.dedup_pairs import ALPHABETS, generate_words, measure_match_rate
    from finepdfs_assets.settings.dedup import DedupSettings
    from finepdfs_assets.stages.dedup.minhash import MinHasher

    texts = pq.read_table(options.yardstick / "sets/text/edu_english.parquet")["text"].to_pylist()[:2000]
    speeds = measure_speeds(texts, options.peer_python)
    for name, speed in speeds.items():
        print(f"{name:<44}{speed:8.2f} MB per CPU second")
    if peer_speed := speeds.get("MinHash with normalisation, datatrove"):
        print(f"{speeds['MinHash with normalisation, ours'] / peer_speed:.0f} x datatrove (target 15 x)")
    print("\nPairs found, of 2,000   at 0.85 (target 99%)   at 0.4 (target under 1%)")
    hasher = MinHasher(DedupSettings())
    for language in ALPHABETS:
        vocabulary = generate_words(language, 3000, random.Random(1))
        high, low = (measure_match_rate(hasher, language, vocabulary, jaccard, 2000) for jaccard in (0.85, 0.4))
        print(f"{language:<24}{high:7.2%}{low:22.2%}")


if __name__ == "__main__":
    main()
