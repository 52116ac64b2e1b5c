"""The definitions that Dagster loads for one corpus."""

import dagster as dg

from finepdfs_assets.corpus.locations import open_storage
from finepdfs_assets.corpus.source import MARKER_FILE
from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.orchestration.assets import build_assets, build_phase_jobs
from finepdfs_assets.orchestration.corpus_checks import check_corpus, corpus_checks
from finepdfs_assets.orchestration.event_jobs import EVENT_JOBS
from finepdfs_assets.orchestration.jobs import JOBS, build_remaining_languages
from finepdfs_assets.orchestration.resources import build_resources
from finepdfs_assets.orchestration.sensors import (
    build_carry_through_sensor,
    build_corpus_state_sensor,
    build_new_crawls_schedule,
    build_watched_sources_sensor,
)
from finepdfs_assets.pipeline.graph import Graph
from finepdfs_assets.pipeline.step import Step
from finepdfs_assets.settings import Settings
from finepdfs_assets.steps.graph import GRAPH


def build_definitions(location: str, graph: Graph[Step] = GRAPH) -> dg.Definitions:
    """Return the definitions of `graph` for the corpus at `location`, which need not exist and is not created."""
    storage = open_storage(location)
    settings = Corpus.open(storage.uri).load_settings() if storage.get_entry(MARKER_FILE) else Settings()
    expanded_graph = graph.apply_settings(settings)  # resources and sensors apply the settings of their own moment
    return dg.Definitions(
        assets=build_assets(expanded_graph, settings, before_language_fan_in=build_remaining_languages),
        asset_checks=[corpus_checks],
        jobs=[*JOBS, *EVENT_JOBS, check_corpus, *build_phase_jobs(expanded_graph)],
        sensors=[
            build_carry_through_sensor(storage.uri, graph),
            build_corpus_state_sensor(storage.uri, graph),
            build_watched_sources_sensor(storage.uri, graph),
        ],
        schedules=[build_new_crawls_schedule(storage.uri)],
        resources=build_resources(storage.uri, graph),
        executor=dg.in_process_executor,  # steps distribute their tasks to their own pool
    )
