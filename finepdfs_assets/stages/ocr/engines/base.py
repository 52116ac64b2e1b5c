"""The interface between the pipeline and an OCR engine."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, ClassVar

from finepdfs_assets.settings import Settings
from finepdfs_assets.stages.ocr.outcome import Outcome
from finepdfs_assets.stages.ocr.presets import ZoomFunction, compute_cpu_zoom

if TYPE_CHECKING:
    from finepdfs_assets.stages.ocr.segmentation import Pixels

type RenderedPage = tuple[int, Pixels | Outcome]
"""A page number with the grayscale image, or with the failed outcome if the page could not be rendered."""
type RenderedDocument = tuple[str, Iterable[RenderedPage]]
"""A document's key with its pages, which are rendered during iteration."""


class Engine(ABC):
    """Recognizes the text of rendered pages.

    Each process creates its own instances from the settings, and does so often: `__init__` must not load a model.
    """

    is_enabled: ClassVar[bool] = True
    """Whether the engine recognizes pages at all."""
    is_cpu_bound: ClassVar[bool] = False
    """Whether it computes on the worker's CPU, so that a shard is split over several workers."""
    needs_gpu: ClassVar[bool] = False
    """Whether its tasks must run on a GPU worker."""
    fingerprinted_settings: ClassVar[tuple[str, ...]] = ()
    """The fields of `OcrSettings` that affect an outcome, other than through `resolve_models`."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    @abstractmethod
    def resolve_models(self) -> dict[str, str]:
        """Return role -> model name and version. When it changes, the pages that have no text are read again."""

    @abstractmethod
    def recognize_documents(self, documents: Iterable[RenderedDocument]) -> Iterator[tuple[str, Outcome]]:
        """Yield the document's key and an outcome for each page, in any order. Raise `FinepdfsError` in an outage."""

    def check_requirements(self) -> None:
        """Raise `FinepdfsError` if a required server, GPU or file is unavailable. It is called before any work."""
        return

    def get_zoom_function(self) -> ZoomFunction:
        """Return the function that sets the render resolution. It is pickled for the renderer's process."""
        return compute_cpu_zoom

    def start_server(self, keep_alive: bool = False) -> AbstractContextManager[Settings]:
        """Run the engine's own server, if it has one, and yield the settings with which workers reach it.

        With `keep_alive`, the server may stay up briefly for the next shard of this process.
        """
        return nullcontext(self.settings)
