"""The builds that a run has started in the background, ahead of their steps."""

from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import ExitStack
from typing import Any

from finepdfs_assets.cancellation import check_cancellation, open_thread_group

POLL_INTERVAL_SECONDS = 0.05


class EarlyBuilds(ExitStack):
    """On exit, it cancels those that still run. That must precede the release of the partition's lock."""

    def __init__(self) -> None:
        super().__init__()
        self._builds: dict[str, tuple[Any, Future[None]]] = {}
        self.has_started = False

    def start_build(self, step_name: str, build: ExitStack, run_tasks: Callable[[], None]) -> None:
        """Call `run_tasks` in a thread. `build` is a `PartitionBuild`: naming it here would make an import cycle."""
        self.has_started = True
        self.callback(self._builds.pop, step_name, None)
        self.enter_context(build)
        self._builds[step_name] = build, self.enter_context(open_thread_group(1))(run_tasks)

    def wait_for_build(self, step_name: str) -> Any:
        """Return the build of `step_name` when its tasks are done, or None if there is none. Raise its error."""
        if step_name not in self._builds:
            return None
        build, future = self._builds.pop(step_name)
        while not wait([future], POLL_INTERVAL_SECONDS).done:
            check_cancellation()
        future.result()
        return build
