"""`finepdfs ui` with its web server, its daemon and a browser. The tests share one server and depend on order."""

import json
import re
import shutil
import socket
import subprocess
import time
from contextlib import suppress
from types import SimpleNamespace
from urllib.parse import quote

import dagster as dg
import psutil
import pytest
from dagster._core.definitions.run_request import InstigatorType
from dagster._core.remote_origin import RegisteredCodeLocationOrigin, RemoteInstigatorOrigin, RemoteRepositoryOrigin
from dagster._core.scheduler.instigation import InstigatorState, InstigatorStatus, ScheduleInstigatorData
from dagster_graphql import DagsterGraphQLClient
from playwright.sync_api import expect, sync_playwright

from finepdfs_assets import api
from finepdfs_assets.corpus.store import Corpus
from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.operations import intake
from finepdfs_assets.orchestration.instance import open_instance
from finepdfs_assets.orchestration.server import DEFINITIONS_MODULE, start_server
from finepdfs_assets.orchestration.tags import LAUNCHED_BY_TAG
from finepdfs_assets.pipeline.progress import Progress
from finepdfs_assets.processes import start_process_group
from finepdfs_assets.steps.graph import GRAPH
from tests.orchestration.inputs import (
    generate_text,
    is_alive,
    list_run_partitions,
    wait_until,
    write_damaged,
    write_texts,
)
from tests.stages.ingest.commoncrawl import Capture, CommonCrawlServer
from tests.support import build_command, get_balanced_status, make_pdf

CHROMIUM_FLAGS = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
CHROMIUM_FLAGS += ["--disable-background-networking", "--disable-component-update"]
TIMEOUT_MS = 120_000
FIND_BORDER_COLOR = """label => {
    const parents = [];
    for (let node = label; node.tagName !== "foreignObject"; node = node.parentElement) parents.push(node);
    const bordered = parents.map(node => getComputedStyle(node)).find(style => parseFloat(style.borderTopWidth) > 1);
    return bordered ? bordered.borderTopColor : "0 0";
}"""


def start_schedule_yesterday(instance, schedule):
    """Give the daemon a missed tick, which it evaluates at once."""
    repository = RemoteRepositoryOrigin(RegisteredCodeLocationOrigin(DEFINITIONS_MODULE), "__repository__")
    schedule_data = ScheduleInstigatorData("0 6 * * *", start_timestamp=time.time() - 25 * 3600)
    origin = RemoteInstigatorOrigin(repository, schedule)
    instance.add_instigator_state(
        InstigatorState(origin, InstigatorType.SCHEDULE, InstigatorStatus.RUNNING, schedule_data)
    )


@pytest.fixture(scope="module")
def ui(original_corpus_path, launch_build, tmp_path_factory):
    root = tmp_path_factory.mktemp("ui")
    corpus = Corpus.open(shutil.copytree(original_corpus_path, root / "my corpus [2]"))
    with CommonCrawlServer() as site, open_instance(corpus) as instance:
        captures = [Capture(f"{site.url}/old.pdf", make_pdf(None, generate_text("eng_Latn", 7)))]
        site.add_crawl("CC-MAIN-2024-10", captures, 1)
        launch_build(
            corpus,
            "CC-MAIN-2024-10",
            write_texts(root / "more", "deu_Latn", seed=9),
            **site.settings,
            **{"execution.workers": 1},
        )
        site.add_crawl(
            "CC-MAIN-2024-18", [Capture(f"{site.url}/new.pdf", make_pdf(None, generate_text("deu_Latn", 8)))], 1
        )
        good, bad = write_texts(root / "good", "fra_Latn"), write_texts(write_damaged(root / "bad"), "spa_Latn")
        _, blocked = intake.add_sources(corpus, [str(good), str(bad)], Progress())
        start_schedule_yesterday(instance, "new_crawls")
        run_count = instance.get_runs_count()
        arguments = build_command("ui", "--corpus", corpus.storage.uri, "--port", 0)
        with psutil.Popen(arguments, stdout=subprocess.PIPE, text=True, cwd=root) as process:
            try:
                first_page_url, url = re.search(r"(http://127\.0\.0\.1:\d+)\S+", process.stdout.readline()).group(0, 1)
                yield SimpleNamespace(
                    corpus=corpus,
                    instance=instance,
                    process=process,
                    url=url,
                    first_page_url=first_page_url,
                    blocked=blocked.name,
                    run_count=run_count,
                )
            finally:
                with suppress(psutil.NoSuchProcess):
                    process.kill()


@pytest.fixture(scope="module")
def page(ui):
    with sync_playwright() as playwright:
        executable = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
        if executable is None:
            pytest.skip("needs Chromium on the PATH")
        browser = playwright.chromium.launch(executable_path=executable, args=CHROMIUM_FLAGS)
        page = browser.new_page(base_url=ui.url, viewport={"width": 1280, "height": 800})
        page.route(lambda url: not url.startswith(ui.url), lambda route: route.abort())
        page.set_default_timeout(TIMEOUT_MS)
        yield page
        browser.close()


def list_runs(ui, job_name=None, tags=None):
    return ui.instance.get_runs(dg.RunsFilter(job_name=job_name, tags=tags))


def find_finished_run(instance, job):
    return next((run for run in instance.get_runs(dg.RunsFilter(job_name=job)) if run.is_finished), None)


def test_a_schedule_tick_finds_a_new_crawl_and_only_its_language_is_rebuilt(ui):
    run = wait_until(lambda: find_finished_run(ui.instance, "add_sources"), "the scheduled run")
    assert (run.is_success, run.tags["dagster/schedule_name"]) == (True, "new_crawls")
    assert list_run_partitions(ui.instance, "build_source", ui.run_count) == ["CC-MAIN-2024-18"]
    assert list_run_partitions(ui.instance, "build_language", ui.run_count) == ["deu_Latn"]
    assert get_balanced_status(ui.corpus.storage.uri).languages == {"deu_Latn": 3, "eng_Latn": 2}


def test_backfill_updates_the_datasets_and_a_failed_check_shows_its_examples(ui, page):
    wait_until(lambda: find_finished_run(ui.instance, "add_sources"), "the scheduled run")
    previous_count = ui.instance.get_runs_count()
    page.goto(f"/locations/{DEFINITIONS_MODULE}/jobs/build_source")
    page.get_by_role("button", name="Materialize all").click()
    dialog = page.get_by_role("dialog")
    dialog.get_by_role("button", name="Missing", exact=True).click()
    expect(dialog.get_by_text("2 partitions").first).to_be_visible(timeout=TIMEOUT_MS)
    dialog.get_by_role("button", name="Launch backfill").click()
    wait_until(ui.instance.get_backfills, "the backfill")
    page.goto("about:blank")

    def get_released_status():
        status = api.status(ui.corpus.storage.uri)
        return "fra_Latn" in status.languages and status.blocked and status

    assert wait_until(get_released_status, "the datasets").blocked == {ui.blocked: ["failure_share"]}
    assert (ui.corpus.storage.local_root / "datasets/edu/data/fra_Latn").is_dir()
    assert list_run_partitions(ui.instance, "build_language", previous_count) == ["fra_Latn"]

    page.goto("/assets/lid_shards?view=checks&checkDetail=failure_share")
    page.get_by_role("tab", name="Execution history").wait_for()
    page.get_by_text("Partitions", exact=True).locator("visible=true").last.click()
    page.get_by_text(ui.blocked[:4]).locator("visible=true").last.click()
    for text in ("4 of 5 inputs failed", "limit 40.0%", "report-2.pdf", "--retry-failed", "accept_check"):
        expect(page.get_by_text(text).first).to_be_visible(timeout=TIMEOUT_MS)


def get_release_color(page):
    """Return the channel that dominates the border of the graph's node for dataset_cards."""
    color = page.locator("foreignObject").get_by_text("dataset_cards", exact=True).evaluate(FIND_BORDER_COLOR)
    red, green, *_ = map(float, re.findall(r"[\d.]+", color))
    return "red" if red > green + 20 else "green" if green > red + 20 else "gray"


def launch_job(ui, job, **configs):
    client = DagsterGraphQLClient("127.0.0.1", int(ui.url.rpartition(":")[2]))
    return client.submit_job_execution(job, run_config={"ops": {op: {"config": configs[op]} for op in configs}})


def wait_for_run(ui, run_id):
    return wait_until(lambda: (run := ui.instance.get_run_by_id(run_id)).is_finished and run, "the run")


def get_latest_check(ui, name):
    key = dg.AssetCheckKey(dg.AssetKey("dataset_cards"), name)
    record = ui.instance.event_log_storage.get_latest_asset_check_execution_by_key([key]).get(key)
    return record.status.name if record else None


def test_first_page_is_legible_and_shows_the_blocked_source(ui, page):
    page.goto(ui.first_page_url)
    for asset in (asset.name for step in GRAPH.list_steps() for asset in step.list_assets()):
        expect(page.get_by_text(asset, exact=True).first).to_be_in_viewport(timeout=TIMEOUT_MS)
    wait_until(lambda: get_release_color(page) == "red", "a red release")
    assert page.locator("foreignObject").get_by_text("dataset_cards", exact=True).bounding_box()["height"] >= 12


def test_automations_have_descriptions(ui, page):
    for path, text in (("sensors/carry_through", "Rebuilds the languages"), ("schedules/new_crawls", "costs money")):
        page.goto(f"/locations/{DEFINITIONS_MODULE}/{path}")
        expect(page.get_by_text(text).first).to_be_visible(timeout=TIMEOUT_MS)


def test_execute_all_succeeds_twice(ui, page):
    page.goto("/assets/lid_shards?view=checks")
    for _ in range(2):
        known_ids = set(ui.instance.get_run_ids())
        page.get_by_role("button", name="Execute all").click()
        [run_id] = wait_until(lambda: {run.run_id for run in list_runs(ui, "__ASSET_JOB")} - known_ids, "a launch")  # noqa: B023
        assert wait_for_run(ui, run_id).is_success


def test_small_language_names_its_sources_and_links_to_its_job(ui, page):
    page.goto("/assets/corpus?view=partitions&partition=eng_Latn")
    expect(page.get_by_text("sources", exact=True).last).to_be_visible(timeout=TIMEOUT_MS)
    page.get_by_role("link", name="build_small_languages").first.click()
    expect(page.get_by_text("small_languages", exact=True).first).to_be_visible(timeout=TIMEOUT_MS)


def test_accepted_source_is_no_longer_shown_as_kept_out(ui, page):
    partition_page = f"/assets/lid_shards?view=partitions&partition={ui.blocked}"
    page.goto(partition_page)
    expect(page.get_by_text("failed checks")).to_be_visible(timeout=TIMEOUT_MS)
    page.goto("about:blank")
    run_id = launch_job(
        ui, "accept_check", accept={"partition": ui.blocked, "check": "failure_share", "reason": "Known"}
    )
    assert wait_for_run(ui, run_id).is_success
    page.goto(partition_page)
    expect(page.get_by_text("funnel", exact=True)).to_be_visible(timeout=TIMEOUT_MS)
    expect(page.get_by_text("failed checks")).to_have_count(0)
    page.goto("about:blank")
    wait_until(lambda: "spa_Latn" in api.status(ui.corpus.storage.uri).languages, "the release")


def test_pending_setting_turns_the_first_page_red_and_names_the_job(ui, page):
    ui.corpus.save_settings(ui.corpus.load_overrides() | {"limits": {"pages": 3}})
    checks = ("nothing_blocked", "nothing_pending")
    wait_until(lambda: [get_latest_check(ui, name) for name in checks] == ["SUCCEEDED", "FAILED"], "the checks")
    page.goto(ui.first_page_url)
    wait_until(lambda: get_release_color(page) == "red", "a red release")
    page.goto("/assets/dataset_cards?view=checks&checkDetail=nothing_pending")
    for text in ("build_everything", "text_extractions have changed"):
        expect(page.get_by_text(text).first).to_be_visible(timeout=TIMEOUT_MS)


def test_terminate_cancels_the_child_runs_and_starts_nothing(ui, page):
    with Corpus(ui.corpus.storage, is_shared=True).exclude_other_partitions("text_extractions", ui.blocked):
        run_id = launch_job(ui, "build_everything")
        page.goto(f"/runs/{run_id}")
        wait_until(lambda: any(run.is_success for run in list_runs(ui, tags={LAUNCHED_BY_TAG: run_id})), "a source")
        page.get_by_role("button", name="Terminate").click()
        page.get_by_role("dialog").get_by_role("button", name="Terminate").click()
        assert wait_for_run(ui, run_id).status == dg.DagsterRunStatus.CANCELED
    page.goto("about:blank")
    assert {run.status.value for run in list_runs(ui, tags={LAUNCHED_BY_TAG: run_id})} == {"SUCCESS", "CANCELED"}
    [sensor] = (state for state in ui.instance.all_instigator_state() if state.instigator_name == "carry_through")

    def list_skip_reasons():
        return [
            tick.skip_reason or "" for tick in ui.instance.get_ticks(sensor.instigator_origin_id, sensor.selector_id)
        ]

    wait_until(lambda: any("was terminated" in reason for reason in list_skip_reasons()), "the sensor's tick")


def test_mistyped_watched_directory_is_named_on_the_page_of_its_run(ui, page):
    run_id = launch_job(ui, "change_settings", settings={"watch": {"sources": "inbxo"}})
    assert wait_for_run(ui, run_id).is_failure
    page.goto(f"/runs/{run_id}?logs=type%3ASTEP_FAILURE")
    expect(page.get_by_text(re.compile(r"inbxo.*doesn't exist")).first).to_be_visible(timeout=TIMEOUT_MS)


def test_launchpad_removes_a_source(ui, page):
    config = quote(json.dumps({"ops": {"forget": {"config": {"names": [ui.blocked]}}}}))
    page.goto(f"/locations/{DEFINITIONS_MODULE}/jobs/remove_sources/playground/setup?config={config}")
    page.get_by_role("button", name="Launch Run").click()
    assert wait_until(lambda: find_finished_run(ui.instance, "remove_sources"), "the run").is_success
    page.goto("about:blank")
    assert ui.blocked not in ui.instance.get_dynamic_partitions("finepdfs_source")
    assert "spa_Latn" not in get_balanced_status(ui.corpus.storage.uri).languages


def test_run_whose_process_is_killed_fails(ui):
    with ui.corpus.acquire_lock("a test", wait=True):
        run_id = launch_job(ui, "update_datasets")
        wait_until(lambda: ui.instance.get_run_by_id(run_id).status == dg.DagsterRunStatus.STARTED, "the run")
        events = wait_until(lambda: ui.instance.all_logs(run_id, dg.DagsterEventType.STEP_START), "its op")
        [process] = (child for child in ui.process.children(recursive=True) if child.pid == events[0].dagster_event.pid)
        process.kill()
        assert wait_for_run(ui, run_id).is_failure


def test_server_is_loopback_only_exclusive_and_stops_all_its_processes(ui):
    descendants = ui.process.children(recursive=True)
    listening_addresses = set()
    for process in descendants:
        with suppress(psutil.NoSuchProcess):
            listening_addresses |= {
                connection.laddr.ip
                for connection in process.net_connections()
                if connection.status == psutil.CONN_LISTEN
            }
    assert listening_addresses == {"127.0.0.1"}
    with pytest.raises(FinepdfsError, match="already running"), start_server(ui.corpus, 0):
        pass
    ui.process.terminate()
    assert ui.process.wait(120) == 0
    wait_until(lambda: not any(map(is_alive, descendants)), "the end of every process", 60)
    assert not ui.instance.get_runs(dg.RunsFilter(statuses=[dg.DagsterRunStatus.STARTED]))


def test_process_that_ignores_sigterm_is_killed_with_its_group(tmp_path):
    script = '(trap "" TERM; echo ready; exec sleep 600) & wait'
    with (tmp_path / "log").open("wb") as log, start_process_group(["/bin/sh", "-c", script], log, 1) as leader:
        wait_until((tmp_path / "log").read_text, "the child")
        [child] = psutil.Process(leader.pid).children()
    wait_until(lambda: not is_alive(child), "its end", 60)


def test_a_port_in_use_is_a_clear_error(corpus):
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        pytest.raises(FinepdfsError, match="--port"),
        start_server(corpus, listener.getsockname()[1]),
    ):
        pass
