"""Creates the steps that the settings `annotators` and `filters` add to the graph."""

from finepdfs_assets.errors import FinepdfsError
from finepdfs_assets.pipeline.step import Step
from finepdfs_assets.settings import Settings
from finepdfs_assets.steps.annotate import FILTERED, ROW_FEATURES
from finepdfs_assets.steps.annotate.annotator import Annotator
from finepdfs_assets.steps.annotate.filtered import Filtered
from finepdfs_assets.steps.annotate.row_features import RowFeatures
from finepdfs_assets.steps.clean import CHANGE_MANIFEST, CLEANED, CLEANUP_PLAN, EMBEDDINGS
from finepdfs_assets.steps.dedup import DEDUPED, EXACT_DEDUPED, REFERENCE_SIGNATURES
from finepdfs_assets.steps.extract import ROUTED_PDFS, TEXT_EXTRACTIONS
from finepdfs_assets.steps.ingest import RAW_PDFS
from finepdfs_assets.steps.language import LANGUAGE_INDEX, LID_SHARDS
from finepdfs_assets.steps.ocr import OCR_EXTRACTIONS
from finepdfs_assets.steps.quality import EDU_SUBSET, QUALITY_SCORES
from finepdfs_assets.steps.release import CORPUS_ROWS, DATASET_CARDS

RESERVED_NAMES = {
    *(RAW_PDFS, ROUTED_PDFS, TEXT_EXTRACTIONS, OCR_EXTRACTIONS, LID_SHARDS, LANGUAGE_INDEX, EXACT_DEDUPED),
    *(QUALITY_SCORES, ROW_FEATURES, FILTERED, REFERENCE_SIGNATURES, DEDUPED, CORPUS_ROWS, EDU_SUBSET, EMBEDDINGS),
    *(CLEANUP_PLAN, CLEANED, CHANGE_MANIFEST, DATASET_CARDS),
}


def create_user_steps(settings: Settings) -> list[Step]:
    if reserved := sorted(RESERVED_NAMES & settings.annotators.keys()):
        raise FinepdfsError(f"annotators.{reserved[0]} has the name of a built-in asset. Choose another name.")
    steps: list[Step] = [Annotator(name, function) for name, function in settings.annotators.items()]
    if settings.filters:
        steps.append(Filtered(settings.filters, tuple(settings.annotators)))
    return [RowFeatures(), *steps] if steps else []
