"""The commits at which a corpus uses its Hub models."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class ModelRevisions:
    commits: dict[str, str] = field(default_factory=dict)
    """Model name, as in the settings -> commit hash. `find_model` adds each model that it resolves."""
    identity_only: bool = False
    """Whether a model with a known commit is identified without a download, because other machines will run it."""


_active_revisions: ContextVar[ModelRevisions | None] = ContextVar("model_revisions", default=None)


@contextmanager
def use_revisions(revisions: ModelRevisions) -> Iterator[None]:
    with _active_revisions.set(revisions):
        yield


def call_at_commits[T](commits: dict[str, str], function: Callable[..., T], *args: Any) -> T:
    """Call `function` in a process that has received `commits` from the driver."""
    with use_revisions(ModelRevisions(dict(commits))):
        return function(*args)


def get_active_revisions() -> ModelRevisions:
    return _active_revisions.get() or ModelRevisions()
