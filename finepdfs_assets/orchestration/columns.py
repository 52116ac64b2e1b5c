"""Converts an asset's declared schema and column lineage to Dagster's types."""

import dagster as dg

from finepdfs_assets.corpus.schema import DOCUMENTS, PUBLISHED
from finepdfs_assets.pipeline.assets import Asset
from finepdfs_assets.pipeline.graph import Graph
from finepdfs_assets.pipeline.step import Step
from finepdfs_assets.steps.release.cards import COLUMN_DESCRIPTIONS


def build_column_lineage(graph: Graph[Step], asset: Asset) -> dg.TableColumnLineage:
    return dg.TableColumnLineage(
        {
            column: [dg.TableColumnDep(dg.AssetKey(upstream), name) for upstream, name in origins]
            for column, origins in _resolve_origins(graph, asset).items()
        }
    )


def build_column_schema(graph: Graph[Step], asset: Asset) -> dg.TableSchema:
    """Return the schema. Its descriptions repeat the lineage, which only Dagster+ draws."""
    origins, columns = _resolve_origins(graph, asset), []
    for field in asset.schema or ():
        definition = COLUMN_DESCRIPTIONS.get(field.name, "") if asset.schema in (DOCUMENTS, PUBLISHED) else ""
        origin_names = " and ".join(f"`{upstream}.{name}`" for upstream, name in origins.get(field.name, ()))
        description = f"{definition} From {origin_names}." if origin_names else definition
        columns.append(dg.TableColumn(field.name, str(field.type).replace("item: ", ""), description.strip()))
    return dg.TableSchema(columns)


def _resolve_origins(graph: Graph[Step], asset: Asset) -> dict[str, tuple[tuple[str, str], ...]]:
    """Return column -> the (asset, column) pairs that it comes from, for the columns that have any."""
    schemas = {other.name: other.schema for step in graph.list_steps() for other in step.list_assets()}
    origins: dict[str, tuple[tuple[str, str], ...]] = {}
    for name in reversed(asset.column_lineage.copied_from):
        origins |= {field.name: ((name, field.name),) for field in schemas[name] or ()}
    origins |= asset.column_lineage.derived_from
    return {field.name: origins[field.name] for field in asset.schema or () if field.name in origins}
