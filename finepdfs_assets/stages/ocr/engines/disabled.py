"""`ocr.engine=none`: the pages that were routed to OCR wait."""

from collections.abc import Iterable, Iterator

from finepdfs_assets.stages.ocr.engines.base import Engine, RenderedDocument
from finepdfs_assets.stages.ocr.outcome import Outcome


class DisabledEngine(Engine):
    is_enabled = False

    def resolve_models(self) -> dict[str, str]:
        return {}

    def recognize_documents(self, documents: Iterable[RenderedDocument]) -> Iterator[tuple[str, Outcome]]:
        return iter(())
