"""The OCR engines. An engine outside this package subclasses `Engine` or `CpuEngine`.

These modules import no heavy library until a page is recognized.
"""

from finepdfs_assets.stages.ocr.engines.base import Engine, RenderedDocument
from finepdfs_assets.stages.ocr.engines.cpu import CpuEngine
from finepdfs_assets.stages.ocr.engines.registry import create_engine
from finepdfs_assets.stages.ocr.lines import RecognizedLine

__all__ = ["CpuEngine", "Engine", "RecognizedLine", "RenderedDocument", "create_engine"]
