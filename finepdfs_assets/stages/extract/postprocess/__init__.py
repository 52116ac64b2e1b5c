"""Post-processing of a document's text, shared by all extraction and OCR engines."""

from finepdfs_assets.stages.extract.postprocess.finish import finish_pages

__all__ = ["finish_pages"]
