"""Times datatrove's tokenizer step, and reads our exports with its readers. It runs in the peer's own environment.

python export_peer.py JSONL_DIRECTORY TOKENS_DIRECTORY TOKENIZER_FILE
"""

import json
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from datatrove.pipeline.readers import JsonlReader
from datatrove.pipeline.tokens import DocumentTokenizer
from datatrove.pipeline.tokens.merger import load_doc_ends


def read_sorted_documents(directory: Path) -> list[bytes]:
    documents = []
    for path in directory.glob("*.ds"):
        ends = load_doc_ends(Path(f"{path}.index").open("rb"))  # noqa: SIM115 (the function closes it)
        documents += [ids.tobytes() for ids in np.split(np.fromfile(path, "<u2"), ends)[:-1]]
    return sorted(documents)


def main() -> None:
    jsonl_directory, tokens_directory, tokenizer_file = sys.argv[1:]
    documents = list(JsonlReader(jsonl_directory).run())
    with tempfile.TemporaryDirectory() as directory:
        step = DocumentTokenizer(directory, tokenizer_name_or_path=tokenizer_file, eos_token="<|endoftext|>")
        start_time = time.process_time()
        step.run(iter(documents))
        seconds = time.process_time() - start_time
        expected_documents = read_sorted_documents(Path(directory))
    equal_count = len(set(expected_documents) & set(read_sorted_documents(Path(tokens_directory))))
    print(json.dumps({"seconds": seconds, "read_count": len(documents), "equal_count": equal_count}))


if __name__ == "__main__":
    main()
