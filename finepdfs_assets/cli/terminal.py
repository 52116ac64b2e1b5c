"""Progress on the terminal."""

import shlex
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any, Self

import click

from finepdfs_assets.pipeline.progress import AdvanceStep, Progress

LOG_INTERVAL_SECONDS = 30


class TerminalProgress(Progress):
    """Shows a bar for each running step, with the page rate and the remaining time. Without a terminal, logs lines."""

    def __init__(self) -> None:
        self.bar: Any = None
        self.printed_warnings: set[str] = set()
        self._current_step = ExitStack()
        self._advance_current_step: AdvanceStep = lambda amount, counts: None

    def __enter__(self) -> Self:
        if sys.stderr.isatty():
            from rich import progress
            from rich.console import Console

            self.bar = progress.Progress(
                progress.SpinnerColumn(),
                progress.TextColumn("{task.description}", markup=False),
                progress.BarColumn(),
                progress.TaskProgressColumn(),
                progress.TextColumn("{task.fields[rate]}"),
                console=Console(stderr=True),
                transient=True,
            )
            self.idle_task = self.bar.add_task("Starting", total=None, rate="")
            self.bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self.bar:
            self.bar.stop()

    def start_step(self, step: str, partition: str, total: float, label: str = "") -> None:
        self.finish_step()
        self._advance_current_step = self._current_step.enter_context(self.track_step(step, partition, total, label))

    def advance_step(self, amount: float, counts: Mapping[str, float]) -> None:
        self._advance_current_step(amount, counts)

    def finish_step(self) -> None:
        self._current_step.close()

    @contextmanager
    def track_step(self, step: str, partition: str, total: float, label: str = "") -> Iterator[AdvanceStep]:
        label, total = f"{label or step} {partition}".strip(), max(total, 1)
        start_time = log_time = time.monotonic()
        completed = page_count = 0.0

        def advance_step(amount: float, counts: Mapping[str, float]) -> None:
            nonlocal completed, page_count, log_time
            completed += amount
            page_count += counts.get("worked_pages", 0)
            now = time.monotonic()
            remaining = _format_duration((now - start_time) * max(0, total / max(completed, 1e-9) - 1))
            rate = f"{_format_speed(page_count, now - start_time)}{remaining} left" if completed else ""
            if self.bar:
                self.bar.update(task, completed=completed, rate=rate)
            elif now - log_time > LOG_INTERVAL_SECONDS:
                log_time = now
                self._print_line(f"{label}: {completed / total:.0%}, {rate}")

        if self.bar:
            task = self.bar.add_task(label, total=total, rate="")
            self.bar.update(self.idle_task, description="Working", visible=False)
        try:
            yield advance_step
        finally:
            if self.bar:
                self.bar.remove_task(task)
                self.bar.update(self.idle_task, visible=len(self.bar.task_ids) == 1)
        if page_count:  # the line of a step that reads pages stays on the screen
            seconds = time.monotonic() - start_time
            pages = format_count(round(page_count), "page")
            self._print_line(f"{label}: {pages}, {_format_speed(page_count, seconds)}{_format_duration(seconds)}")

    def report_warning(self, message: str) -> None:
        if message not in self.printed_warnings:
            self.printed_warnings.add(message)
            self._print_line(f"Note: {message}")

    def _print_line(self, line: str) -> None:
        if self.bar:
            self.bar.console.print(
                escape_control_characters(line), markup=False, highlight=False, emoji=False, soft_wrap=True
            )
        else:
            click.echo(escape_control_characters(line), err=True)


def escape_control_characters(text: str) -> str:
    """Escape control characters, which file names and parser messages may contain."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def format_open_hint(page: str) -> str:
    if page.startswith("s3://"):
        return escape_control_characters(
            f"Download the report, and open it in a browser: aws s3 cp {shlex.quote(page)} ."
        )
    return escape_control_characters(f"Open the report in a browser: {page}")


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _format_speed(page_count: float, seconds: float) -> str:
    speed = page_count / max(seconds, 1e-9)
    return f"{speed:,.{0 if speed >= 10 else 1}f} pages/s, " if page_count else ""


def _format_duration(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
