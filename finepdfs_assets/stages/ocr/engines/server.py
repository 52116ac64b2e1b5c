"""`ocr.engine=server`: a vision model on an OpenAI-compatible server."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from finepdfs_assets.stages.ocr.engines.base import Engine, RenderedDocument
from finepdfs_assets.stages.ocr.outcome import Outcome
from finepdfs_assets.stages.ocr.presets import ZoomFunction, select_preset

if TYPE_CHECKING:
    from finepdfs_assets.inference.chat import Endpoint


class ServerEngine(Engine):
    fingerprinted_settings = ("preset", "more_scripts", "check_model")  # not the URL or the concurrency

    def resolve_models(self) -> dict[str, str]:
        check_model = self.settings.ocr.check_model
        return {"ocr": self._resolve_ocr_model()} | ({"ocr_check": check_model} if check_model else {})

    def check_requirements(self) -> None:
        from finepdfs_assets.inference.chat import check_server

        self._check_ocr_model()
        if check_endpoint := self._get_endpoints()[1]:
            check_server(check_endpoint)

    def get_zoom_function(self) -> ZoomFunction:
        return select_preset(self.settings.ocr).compute_zoom

    def recognize_documents(self, documents: Iterable[RenderedDocument]) -> Iterator[tuple[str, Outcome]]:
        from finepdfs_assets.stages.ocr.request_queue import recognize_pages

        pages = ((key, number, image) for key, pages in documents for number, image in pages)
        return recognize_pages(pages, select_preset(self.settings.ocr), *self._get_endpoints())

    def _resolve_ocr_model(self) -> str:
        model = self.settings.ocr.model
        return Path(model).name if Path(model).is_absolute() else model

    def _check_ocr_model(self) -> None:
        from finepdfs_assets.inference.chat import check_server

        check_server(self._get_endpoints()[0])

    def _get_endpoints(self) -> tuple[Endpoint, Endpoint | None]:
        """Return the endpoint of `ocr.model`, and that of `ocr.check_model` if it is set."""
        from finepdfs_assets.inference.chat import Endpoint

        ocr = self.settings.ocr
        limits = ocr.concurrency, ocr.timeout_seconds
        endpoint = Endpoint(ocr.url, ocr.model, "FINEPDFS_OCR_API_KEY", "ocr.url", *limits)
        if not ocr.check_model:
            return endpoint, None
        key_variable = endpoint.key_variable if ocr.check_url in ("", ocr.url) else "FINEPDFS_OCR_CHECK_API_KEY"
        return endpoint, Endpoint(ocr.check_url or ocr.url, ocr.check_model, key_variable, "ocr.check_url", *limits)
