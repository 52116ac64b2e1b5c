"""Times datatrove's MinHash signatures. It runs in the peer's own environment: `python dedup_peer.py TEXTS.json`."""

import json
import sys
import tempfile
import time
from pathlib import Path

from datatrove.pipeline.dedup.minhash import MinhashConfig, MinhashDedupSignature
from datatrove.utils.hashing import HashConfig


def main() -> None:
    texts = json.loads(Path(sys.argv[1]).read_text())
    config = MinhashConfig(n_grams=5, num_buckets=32, hashes_per_bucket=10, hash_config=HashConfig(precision=64))
    with tempfile.TemporaryDirectory() as directory:
        step = MinhashDedupSignature(directory, config)
        step.get_shingles(texts[0])  # loads the word tokenizer
        start_time = time.process_time()
        for text in texts:
            if len(shingles := step.get_shingles(text)):
                step.get_signature(shingles)
        print(time.process_time() - start_time)


if __name__ == "__main__":
    main()
