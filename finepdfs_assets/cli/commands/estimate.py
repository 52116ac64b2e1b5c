import json
from dataclasses import asdict

import click

from finepdfs_assets.cli.options import config_option, set_option


@click.command("estimate")
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@click.option(
    "--sample", metavar="N", type=click.IntRange(1), default=200, show_default=True, help="PDFs to read of each source."
)
@click.option(
    "--gpu-rate",
    metavar="PAGES",
    type=click.FloatRange(0.001, 10_000),
    default=5.0,
    show_default=True,
    help="Pages a second on one GPU. The default is FinePDFs' rate for RolmOCR on an H100.",
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@config_option
@set_option
def command(
    sources: tuple[str, ...],
    sample: int,
    gpu_rate: float,
    as_json: bool,
    config: str | None,
    assignments: tuple[str, ...],
) -> None:
    """Sample sources, and estimate their page count and the cost of extraction and OCR.

    CPU hours are for one core of this machine. Nothing is stored, and no OCR server is contacted.
    """
    from finepdfs_assets.cli.terminal import TerminalProgress
    from finepdfs_assets.operations.estimate.costs import estimate_costs
    from finepdfs_assets.settings.loading import merge_overrides, validate_settings

    with TerminalProgress() as progress:
        cost = estimate_costs(
            sources, validate_settings(merge_overrides({}, config, assignments)), sample, gpu_rate, progress
        )
    if as_json:
        click.echo(json.dumps(asdict(cost), indent=2))
        return
    sample_note = "all read" if cost.sampled_pdfs == cost.pdfs else f"{cost.sampled_pdfs:,} sampled"
    for label, value, note in (
        ("PDFs", f"{cost.pdfs:,}", sample_note + f", {cost.unreadable_pdfs:,} unreadable" * bool(cost.unreadable_pdfs)),
        ("Pages", f"{cost.pages:,}", f"± {cost.pages_margin:,}" if cost.pages_margin else ""),
        ("Pages that need OCR", f"{cost.ocr_pages:,}", f"{cost.ocr_share:.1%}"),
        ("Extraction", _format_hours(cost.extraction_cpu_hours), "CPU hours"),
        ("OCR on the CPU", _format_hours(cost.ocr_cpu_hours), f"CPU hours with {cost.cpu_engine}"),
        ("or on a GPU", _format_hours(cost.ocr_gpu_hours), f"GPU hours at {gpu_rate:g} pages a second"),
    ):
        click.echo(f"{label:<20}{value:>15}  {note}".rstrip())


def _format_hours(hours: float) -> str:
    return "< 0.001" if 0 < hours < 0.001 else f"{hours:,.0f}" if hours >= 10 else f"{hours:.2g}"
