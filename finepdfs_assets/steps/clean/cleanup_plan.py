"""Plans the removals and repairs. It changes no text, and a new decision replans only the files that it affects."""

import json
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
import pyarrow as pa

from finepdfs_assets.corpus.manifest import Manifest, ShardFile
from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.corpus.writer import ShardWriter
from finepdfs_assets.pipeline.assets import ColumnLineage, Metadata, describe_counts
from finepdfs_assets.pipeline.context import BuildContext
from finepdfs_assets.pipeline.graph import PartitionScope
from finepdfs_assets.pipeline.partition_build import PartitionBuild
from finepdfs_assets.pipeline.step import Step
from finepdfs_assets.pipeline.task import Task, define_task
from finepdfs_assets.settings import Settings
from finepdfs_assets.stages.clean.actions import choose_removal, choose_repair
from finepdfs_assets.stages.clean.decisions import Decision
from finepdfs_assets.stages.clean.features import hash_prefix
from finepdfs_assets.stages.clean.loops import Loop, measure_repetition
from finepdfs_assets.stages.clean.templates import TemplateMatch, match_template
from finepdfs_assets.steps.clean import CLEANUP_PLAN, EMBEDDINGS
from finepdfs_assets.steps.clean.matched_decisions import CORE_MEMBERS, write_matched_decisions
from finepdfs_assets.steps.clean.models import (
    BUCKET_SAMPLE_SIZE,
    select_sample_files,
    write_buckets,
    write_ranker,
    write_scores,
)
from finepdfs_assets.steps.clean.reviews import load_reviews
from finepdfs_assets.steps.clean.tables import (
    ACTIONS,
    SCANS,
    ShardInputs,
    compute_sha256,
    get_source_files,
    group_decisions_by_row,
    parse_loops,
    should_run_in_process,
    to_vector_column,
)
from finepdfs_assets.steps.release import CORPUS_ROWS


class CleanupPlan(Step):
    name = CLEANUP_PLAN
    description = (
        "Buckets, ad scores and repetition measurements, and the removals and repairs that follow from the templates "
        "and from `review/decisions.csv`."
    )
    scope = PartitionScope.LANGUAGE
    deps = (EMBEDDINGS,)
    version = 4
    schema = ACTIONS
    column_lineage = ColumnLineage(
        (CORPUS_ROWS,), {"action": ((CORPUS_ROWS, "text"), (EMBEDDINGS, "vector")), "spans": ((CORPUS_ROWS, "text"),)}
    )
    progress_label = "Planning the cleanup"

    def select_settings(self, settings: Settings, partition: str) -> Any:
        field_names = {"coarse_buckets", "fine_buckets", "templates", "repair_loops", "core_min_purity"}
        return settings.clean.model_dump(include=field_names)

    def get_state(self, context: BuildContext, partition: str) -> str:
        return load_reviews(context.corpus).version

    def build_partition(self, build: PartitionBuild) -> dict[str, Any]:
        sources, embeddings = get_source_files(build.get_upstream(CORPUS_ROWS)), build.get_upstream(EMBEDDINGS)
        if not sources:
            return {"cores": {}}
        in_process, vectors = should_run_in_process(sources), embeddings.get_files("vectors")
        tasks = [
            Task("buckets", write_buckets, select_sample_files(vectors, BUCKET_SAMPLE_SIZE), embeddings.document_count)
        ]
        tasks += [Task(file.key_range.name, scan_rows, file).set_weight(file.row_count) for file in sources]
        buckets, *scans = (shard.files[0] for shard in build.run_tasks(tasks, in_process=in_process))
        all_inputs = [ShardInputs(*files) for files in zip(sources, vectors, scans, strict=True)]

        task = Task("rulings", write_matched_decisions, all_inputs, build.state, reviews=load_reviews(build.corpus))
        [decisions_shard] = build.run_tasks([task], in_process=in_process)
        [matched_decisions] = decisions_shard.get_files("rulings")
        [seeds] = embeddings.get_files("seeds")
        task = Task("ranker", write_ranker, all_inputs, seeds, matched_decisions)
        [ranker_shard] = build.run_tasks([task], in_process=in_process)

        decisions_by_file = group_decisions_by_row(build.corpus.read_table(matched_decisions))
        core_evidence_by_file: defaultdict[str, dict[int, Any]] = defaultdict(dict)
        for member in build.corpus.read_tables(decisions_shard.get_files("members"), CORE_MEMBERS).to_pylist():
            if (core := decisions_shard.result[member["bucket"]])["passed"]:
                core_evidence_by_file[member["source_file"]][member["source_row"]] = {"bucket": member["bucket"]} | core
        tasks = []
        for inputs in all_inputs:
            name = inputs.source.key_range.name
            tasks.append(Task(name, write_scores, inputs, buckets, *ranker_shard.files))
            row_decisions = decisions_by_file.get(inputs.name, {})
            tasks.append(Task(name, plan_rows, inputs, row_decisions, core_evidence_by_file[inputs.name]))
        build.run_tasks(tasks, in_process=in_process)
        return {"cores": decisions_shard.result}

    def describe_asset(self, corpus: Corpus, asset_name: str, manifest: Manifest) -> Metadata:
        return describe_counts(manifest, "template", "reviewed_spam", "bucket_core", "documents_with_loops")


@define_task("scan_rows")
def scan_rows(writer: ShardWriter, source: ShardFile) -> None:
    scans = writer.corpus.read_table(source, ["id", "url", "text"]).to_pylist()
    words, sketches = zip(*(hash_prefix(scan["text"]) for scan in scans), strict=True)
    for scan in scans:
        text = scan.pop("text")
        repetition, match = measure_repetition(text), match_template(text)
        scan |= {
            "text_sha256": compute_sha256(text),
            "characters": len(text),
            "loops": list(map(asdict, repetition.loops)),
        }
        scan["repeated_characters"] = repetition.repeated_characters
        if match:
            scan |= asdict(match)
        writer.add_counts(
            documents=1,
            characters=len(text),
            repeated_characters=repetition.repeated_characters,
            documents_with_loops=bool(repetition.loops),
            mostly_repeated_documents=2 * repetition.repeated_characters > len(text),
        )
    table = pa.Table.from_pylist(scans, SCANS).append_column("words", pa.array(words, pa.list_(pa.uint16())))
    table = table.append_column("sketch", to_vector_column(np.stack(sketches)))
    writer.write_table("scans", table, source.key_range, meta={"matches": len(table) - table["template"].null_count})


@define_task("plan_rows")
def plan_rows(
    writer: ShardWriter,
    inputs: ShardInputs,
    row_decisions: Mapping[int, list[Decision]],
    core_evidence: Mapping[int, dict[str, Any]],
) -> None:
    actions = []
    for row_index, scan in enumerate(writer.corpus.read_table(inputs.scans, SCANS.names).to_pylist()):
        if not (scan["template"] or scan["loops"] or row_index in row_decisions or row_index in core_evidence):
            continue
        decisions, settings = row_decisions.get(row_index, []), writer.settings.clean
        match = TemplateMatch(scan["template"], tuple(scan["phrases"])) if scan["template"] else None
        action = choose_removal(decisions, match, core_evidence.get(row_index), settings)
        if action := action or choose_repair(decisions, parse_loops(scan), scan["characters"], settings):
            actions.append(
                {
                    "id": scan["id"],
                    "action": action.action,
                    "reason": action.reason,
                    "source_file": inputs.name,
                    "source_row": row_index,
                    "spans": list(map(_to_span_record, action.loops)),
                    "text_sha256_before": scan["text_sha256"],
                    "evidence_json": json.dumps(action.evidence, ensure_ascii=False, sort_keys=True),
                }
            )
            writer.add_counts(**{action.reason: 1})
    writer.write_table("actions", pa.Table.from_pylist(actions, ACTIONS), inputs.source.key_range)


def _to_span_record(loop: Loop) -> dict[str, int]:
    witness_offsets = {"witness_start": loop.start, "witness_end": loop.kept_end}
    return {"start": loop.kept_end, "end": loop.end, "copies": loop.copies} | witness_offsets
