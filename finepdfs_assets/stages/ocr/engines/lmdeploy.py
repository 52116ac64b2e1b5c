"""`ocr.engine=lmdeploy`: a vision model on a server that the GPU worker starts itself."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.inference.hub import find_model
from finepdfs_assets.settings import Settings
from finepdfs_assets.stages.ocr.engines.server import ServerEngine


class LmdeployEngine(ServerEngine):
    needs_gpu = True

    @contextmanager
    def start_server(self, keep_alive: bool = False) -> Iterator[Settings]:
        """Run LMDeploy. With `keep_alive`, all workers of this machine share one server until they exit."""
        from finepdfs_assets.stages.ocr import lmdeploy_server, shared_server

        ocr = self.settings.ocr
        lmdeploy_server.find_command(ocr.gpus)
        run_server = shared_server.SERVER_LEASE.run_server if keep_alive else lmdeploy_server.run_server
        with run_server(self._find_weights(), ocr.model, ocr.gpus) as url:
            yield self.settings.model_copy(update={"ocr": ocr.model_copy(update={"url": url})})

    def _resolve_ocr_model(self) -> str:
        return find_model(self.settings.ocr.model, "ocr.model", ("config.json",)).identity

    def _check_ocr_model(self) -> None:
        from finepdfs_assets.stages.ocr.lmdeploy_server import find_command

        ocr = self.settings.ocr
        if ocr.check_model and not ocr.check_url:
            raise FinepdfsError("lmdeploy serves only ocr.model, so ocr.check_model needs ocr.check_url.")
        if self.settings.execution.executor == "local":  # on a cluster, only the workers have GPUs
            find_command(ocr.gpus)
            self._find_weights()

    def _find_weights(self) -> Path:
        return find_model(self.settings.ocr.model, "ocr.model", ("*", "tokenizer_config.json")).path
