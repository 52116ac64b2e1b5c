"""Runs the commands of docs/training.md, as a user would."""

import json
import os
import re
import subprocess
import sys
from compression import zstd
from pathlib import Path

import numpy as np

from tests.support import get_balanced_status, read_rows

PAGE = Path(__file__).parents[2] / "docs" / "training.md"


def test_page_leads_from_pdfs_to_token_shards(tmp_path):
    script = "".join(re.findall(r"^```sh\n(.*?)^```", PAGE.read_text(), re.MULTILINE | re.DOTALL))
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    result = subprocess.run(["bash", "-ec", script], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr

    status = get_balanced_status(tmp_path / "corpus")
    assert status.dropped["in_reference"] == 1 and status.dropped["filter:has_table"] >= 1
    assert "in_reference: 1\n    pain-fr.pdf" in result.stdout
    rows = read_rows(tmp_path / "corpus", "cleaned")
    assert {row["table_rows"] for row in rows} == {0}
    document_ends = [np.fromfile(path, "<u8") for path in tmp_path.glob("shards/*/*.ds.index")]
    assert sum(map(len, document_ends)) == len(rows) > 3
    lines = zstd.decompress((tmp_path / "english/train/full-00000.jsonl.zst").read_bytes()).splitlines()
    assert {json.loads(line)["metadata"]["language"] for line in lines} == {"eng_Latn"}
