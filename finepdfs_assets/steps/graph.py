"""The product's asset graph. To add a step, add its class here: its position follows from its `deps`."""

from finepdfs_assets.pipeline.graph import Graph
from finepdfs_assets.pipeline.step import Step
from finepdfs_assets.steps.clean.cleaned import Cleaned
from finepdfs_assets.steps.clean.cleanup_plan import CleanupPlan
from finepdfs_assets.steps.clean.embeddings import Embeddings
from finepdfs_assets.steps.dedup.deduped import Deduped
from finepdfs_assets.steps.dedup.exact_deduped import ExactDeduped
from finepdfs_assets.steps.extract.text_extractions import TextExtractions
from finepdfs_assets.steps.ingest.raw_pdfs import RawPdfs
from finepdfs_assets.steps.language.language_index import LanguageIndex
from finepdfs_assets.steps.language.lid_shards import LidShards
from finepdfs_assets.steps.ocr.ocr_extractions import OcrExtractions
from finepdfs_assets.steps.quality.edu_subset import EduSubset
from finepdfs_assets.steps.quality.quality_scores import QualityScores
from finepdfs_assets.steps.release.corpus import CorpusRows
from finepdfs_assets.steps.release.dataset_cards import DatasetCards

GRAPH: Graph[Step] = Graph(
    [
        RawPdfs(),
        TextExtractions(),
        OcrExtractions(),
        LidShards(),
        LanguageIndex(),
        ExactDeduped(),
        QualityScores(),
        Deduped(),
        CorpusRows(),
        EduSubset(),
        Embeddings(),
        CleanupPlan(),
        Cleaned(),
        DatasetCards(),
    ]
)
