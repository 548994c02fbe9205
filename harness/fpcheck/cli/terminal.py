"""Consoles and progress bars. Piped output is plain."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from rich.console import Console
from rich.table import Table

from fpcheck.runs.progress import Progress

if TYPE_CHECKING:
    import rich.progress

_NEVER_WRAP = 10_000


def _drop_further_output() -> None:
    """Discard what is printed from now on, so that a reader such as `head` changes no status."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


class _Console(Console):
    def on_broken_pipe(self) -> None:
        _drop_further_output()


def print_bytes(content: bytes) -> None:
    try:
        sys.stdout.buffer.write(content)
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        _drop_further_output()


def make_console(*, stderr: bool = False) -> Console:
    """A console that prints users' text as it is, and never reads it as markup."""
    piped = not (sys.stderr if stderr else sys.stdout).isatty()
    width = _NEVER_WRAP if piped else None
    return _Console(stderr=stderr, width=width, markup=False, highlight=False, emoji=False)


def make_table(*columns: str, numeric: tuple[str, ...] = ()) -> Table:
    table = Table(box=None, pad_edge=False, header_style="bold")
    for name in columns:
        table.add_column(name, justify="right" if name in numeric else "left", overflow="fold")
    return table


class TerminalProgress(Progress):
    """Bars on a terminal. Elsewhere, a line for each table that has to be built."""

    def __init__(self) -> None:
        self._console = make_console(stderr=True)

    @contextmanager
    def building(self, op: str) -> Iterator[Callable[[float], None]]:
        title = f"building the reference for {op}"
        with ExitStack() as stack:
            started: list[Callable[[float], None]] = []

            def update(fraction: float) -> None:
                if not started:
                    started.append(stack.enter_context(self._bar(title, 1, rate=False)))
                    if not self._console.is_terminal:
                        self._console.print(title)
                started[0](fraction)

            yield update

    @contextmanager
    def sweeping(self, title: str, inputs: int) -> Iterator[Callable[[int], None]]:
        with self._bar(title, inputs, rate=True) as update:
            yield update

    @contextmanager
    def searching(self, title: str, inputs: int) -> Iterator[Callable[[int, float], None]]:
        with self._bar(f"searching {title}", inputs, rate=True) as update:
            yield lambda done, worst: update(done, f", worst {worst:.6g} ULP")

    @contextmanager
    def _bar(self, title: str, total: int, rate: bool) -> Iterator[Callable[..., None]]:
        """Yields a function to call with how much is done, and perhaps with a remark."""
        if not self._console.is_terminal:
            yield lambda done, remark="": None
            return
        from rich import progress

        columns = [
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TextColumn("{task.fields[rate]}"),
            progress.TimeRemainingColumn(compact=True),
        ]
        with progress.Progress(*columns, console=self._console, transient=True) as bar:
            task = bar.add_task(title, total=total, rate="")
            yield lambda done, remark="": bar.update(
                task, completed=done, rate=_rate(bar, done) + remark if rate else ""
            )


def _rate(bar: "rich.progress.Progress", done: float) -> str:
    return f"{done / (bar.tasks[0].elapsed or 1) / 1e6:,.1f} M inputs/s"
