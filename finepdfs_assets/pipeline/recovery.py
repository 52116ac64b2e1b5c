"""Repeats an operation that met a damaged file."""

from collections.abc import Callable

from finepdfs_assets.corpus.store import DamagedFileError


def retry_after_damage[T](
    operation: Callable[[], T],
    report_damage: Callable[[DamagedFileError], None] = lambda _: None,
    should_retry: Callable[[DamagedFileError], bool] = lambda _: True,
) -> T:
    """Call `operation` until it succeeds, or meets the same damaged file twice.

    The store deletes a damaged file when it detects it, so the next call rebuilds or skips its shard.
    """
    messages: set[str] = set()
    while True:
        try:
            return operation()
        except DamagedFileError as error:
            if str(error) in messages or not should_retry(error):
                raise
            messages.add(str(error))
            report_damage(error)
