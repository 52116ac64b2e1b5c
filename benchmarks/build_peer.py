"""The job of `finepdfs build`, as users would assemble it: pymupdf4llm, then datatrove. Run by `benchmarks.build`.

    build_peer.py extract PDF_DIRECTORY WORK     build_peer.py curate WORK

It has no language identification, quality scores or cleaning, and runs on one thread, all of which favours it.
"""

import json
import sys
from pathlib import Path


def extract_texts(directory: str, work: str) -> None:
    import onnxruntime

    class OneThread(onnxruntime.SessionOptions):  # idle threads spin, which would be billed as CPU time
        def __init__(self) -> None:
            super().__init__()
            self.intra_op_num_threads = self.inter_op_num_threads = 1

    onnxruntime.SessionOptions = OneThread
    import pymupdf4llm

    Path(work, "texts").mkdir(parents=True)
    with Path(work, "texts", "all.jsonl").open("w") as output:
        for pdf in sorted(Path(directory).iterdir()):
            text = pymupdf4llm.to_markdown(str(pdf), use_ocr=False, header=False, footer=False)
            print(json.dumps({"id": pdf.name, "text": text.encode(errors="replace").decode()}), file=output)


def curate_texts(work: str) -> None:
    from datatrove.executor import LocalPipelineExecutor
    from datatrove.pipeline.dedup import minhash
    from datatrove.pipeline.formatters import FTFYFormatter, PIIFormatter
    from datatrove.pipeline.readers import JsonlReader
    from datatrove.pipeline.tokens import TokensCounter
    from datatrove.pipeline.writers import JsonlWriter, ParquetWriter

    config = minhash.MinhashConfig(num_buckets=32, hashes_per_bucket=10, n_grams=5)
    signatures, buckets, remove, fixed = (f"{work}/{name}" for name in ("signatures", "buckets", "remove", "fixed"))
    first = [JsonlReader(f"{work}/texts"), FTFYFormatter(), JsonlWriter(fixed, compression=None)]
    last = [JsonlReader(fixed), minhash.MinhashDedupFilter(remove), PIIFormatter()]
    stages = [
        ([*first, minhash.MinhashDedupSignature(signatures, config=config)], 1),
        ([minhash.MinhashDedupBuckets(signatures, buckets, config=config)], config.num_buckets),
        ([minhash.MinhashDedupCluster(buckets, remove, config=config)], 1),
        ([*last, TokensCounter("openai-community/gpt2"), ParquetWriter(f"{work}/out")], 1),
    ]
    for number, (pipeline, tasks) in enumerate(stages):
        LocalPipelineExecutor(pipeline, tasks=tasks, workers=1, logging_dir=f"{work}/logs/{number}").run()


if __name__ == "__main__":
    {"extract": extract_texts, "curate": curate_texts}[sys.argv[1]](*sys.argv[2:])
