"""Small documents in several languages, and queries of a Dagster instance."""

import random
import time
from contextlib import suppress

import dagster as dg
import httpx
import psutil

from finepdfs_assets.orchestration.server import DEFINITIONS_MODULE
from tests.support import generate_prose, write_jsonl

WORDS = {
    "deu_Latn": "die Bienen sammeln im Frühling den Nektar und bringen ihn zurück weil das Volk wächst schnell Blüten",
    "fra_Latn": "le boulanger pétrit la pâte chaque matin avec de la farine et du levain puis il chauffe son four",
    "spa_Latn": "las estaciones cambian porque el eje de la tierra está inclinado y los días se hacen más largos",
}


def generate_text(language, seed):
    if language == "eng_Latn":
        return generate_prose(seed)
    rng, words = random.Random(seed), WORDS[language].split()
    return " ".join(" ".join(rng.choices(words, k=12)).capitalize() + "." for _ in range(15))


def write_texts(directory, *languages, seed=0):
    records = [
        {"id": f"{directory.name}-{index}", "text": generate_text(language, index)}
        for index, language in enumerate(languages, seed)
    ]
    write_jsonl(directory / f"texts-{seed}.jsonl", records)
    return directory


def write_damaged(directory, count=4):
    directory.mkdir(parents=True, exist_ok=True)
    for number in range(count):
        (directory / f"report-{number}.pdf").write_bytes(b"%PDF-1.4 and nothing more " + bytes([48 + number]))
    return directory


def list_run_partitions(instance, job_name, offset=0):
    """Return the partitions of a job's runs, oldest first, without the instance's first `offset` runs."""
    runs = instance.get_runs(ascending=True)[offset:]
    return [run.tags.get("dagster/partition") for run in runs if run.job_name == job_name]


def get_materialization(instance, asset, partition=None):
    records_filter = dg.AssetRecordsFilter(dg.AssetKey(asset), asset_partitions=[partition] if partition else None)
    return instance.fetch_materializations(records_filter, limit=1).records[0].asset_materialization


def get_check_evaluation(instance, asset, check, partition):
    history = instance.event_log_storage.get_asset_check_execution_history(
        dg.AssetCheckKey(dg.AssetKey(asset), check), 50
    )
    return next(record.evaluation for record in history if record.partition == partition)


def launch_backfill(url, sources):
    """Send the request of the UI's **Launch backfill** button for the job build_source."""
    query = "mutation($input: LaunchBackfillParams!) { launchPartitionBackfill(backfillParams: $input) { __typename } }"
    repository = {"repositoryName": "__repository__", "repositoryLocationName": DEFINITIONS_MODULE}
    selector = {"partitionSetName": "build_source_partition_set", "repositorySelector": repository}
    variables = {"input": {"selector": selector, "partitionNames": list(sources)}}
    response = httpx.post(f"{url}/graphql", json={"query": query, "variables": variables}, timeout=120)
    assert "LaunchBackfillSuccess" in response.text, response.text


def wait_until(condition, description, timeout_seconds=400):
    deadline = time.monotonic() + timeout_seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {description}"
        time.sleep(0.1)
    return result


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def read_instance_bytes(directory):
    """Return the content of every file in a Dagster instance directory."""
    return b"".join(path.read_bytes() for path in directory.rglob("*") if path.is_file())
