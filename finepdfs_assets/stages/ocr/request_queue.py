"""Keeps a vision server saturated: pages are rendered on this thread while their requests run on another."""

from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack

from anyio.from_thread import start_blocking_portal

from finepdfs_assets.inference.chat import ChatClient, Endpoint
from finepdfs_assets.stages.ocr.outcome import Outcome
from finepdfs_assets.stages.ocr.presets import Preset
from finepdfs_assets.stages.ocr.segmentation import Pixels
from finepdfs_assets.stages.ocr.vision import VisionRecognizer, prepare_request

PREFETCH_PAGE_COUNT = 2  # pages that are rendered while the maximum number of requests is in flight


def recognize_pages(
    pages: Iterable[tuple[str, int, Pixels | Outcome]],
    preset: Preset,
    endpoint: Endpoint,
    check_endpoint: Endpoint | None,
) -> Iterator[tuple[str, Outcome]]:
    """Yield each page's key and outcome as it completes. An outage is raised after all completed pages are yielded."""
    pending: dict[Future[Outcome], str] = {}

    def collect_outcomes(max_pending_count: int) -> Iterator[tuple[str, Outcome]]:
        while True:
            done = wait(pending, None if len(pending) > max_pending_count else 0, FIRST_COMPLETED).done
            for future in sorted(done, key=lambda future: future.exception() is not None):
                yield pending.pop(future), future.result()
            if len(pending) <= max_pending_count:
                return

    with start_blocking_portal() as portal, ExitStack() as stack:

        def open_client(endpoint: Endpoint) -> ChatClient:
            return stack.enter_context(portal.wrap_async_context_manager(ChatClient(endpoint)))

        recognizer = VisionRecognizer(
            preset, open_client(endpoint), open_client(check_endpoint) if check_endpoint else None
        )
        try:
            for key, number, image in pages:
                page = image if isinstance(image, Outcome) else prepare_request(number, image, preset)
                if isinstance(page, Outcome):
                    yield key, page
                else:
                    pending[portal.start_task_soon(recognizer.recognize_page, page)] = key
                yield from collect_outcomes(endpoint.concurrency + PREFETCH_PAGE_COUNT)
            yield from collect_outcomes(0)
        finally:
            for future in pending:
                future.cancel()
