"""Consoles and progress bars. Piped output is plain."""

import os
import sys
import textwrap
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from rich.console import Console, JustifyMethod
from rich.table import Table
from rich.text import Text

from fpcheck.runs.progress import Progress

if TYPE_CHECKING:
    import rich.progress

_NEVER_WRAP = 10_000
_LONGEST_LINE, _MOST_WRAPPED_LINES = 160, 4
# The seconds between lines of progress in a log. They grow, so that a night's log stays short.
_FIRST_PAUSE, _LONGEST_PAUSE = 5.0, 60.0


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


def print_wrapped(
    console: Console, text: str, label: str = "", whole: bool = False, style: str | None = None
) -> None:
    """Print text after a label, in short lines. Unless it must be `whole`, long text is cut."""
    lines = textwrap.wrap(
        text,
        max(min(console.width, _LONGEST_LINE) - len(label), 40),
        subsequent_indent="  ",
        break_long_words=not whole,  # A path must stay in one piece, to be copied.
        break_on_hyphens=False,
        max_lines=None if whole else _MOST_WRAPPED_LINES,
    )
    body = f"\n{' ' * len(label)}".join(lines)
    console.print(Text.assemble((label, "dim"), body), style=style, soft_wrap=True)


def make_table(*columns: str, numeric: tuple[str, ...] = (), widest: int | None = None) -> Table:
    table = Table(box=None, pad_edge=False, header_style="bold")
    for name in columns:
        justify: JustifyMethod = "right" if name in numeric else "left"
        table.add_column(name, justify=justify, overflow="fold", max_width=widest)
    return table


class TerminalProgress(Progress):
    """Bars on a terminal. Elsewhere, a line now and then, and one for each table that is built."""

    def __init__(self, checks: int = 0) -> None:
        """`checks` is how many sweeps there will be, if that is known."""
        self._console = make_console(stderr=True)
        self._checks, self._begun = checks, 0
        self._started, self._next_line = time.monotonic(), _FIRST_PAUSE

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
        self._begun += 1
        with self._bar(self._numbered(title), inputs, rate=True) as update:
            yield update

    @contextmanager
    def searching(self, title: str, inputs: int) -> Iterator[Callable[[int, float], None]]:
        with self._bar(self._numbered(f"searching {title}"), inputs, rate=True) as update:
            yield lambda done, worst: update(done, f", worst {worst:.6g} ULP")

    def _numbered(self, title: str) -> str:
        return f"[{self._begun}/{self._checks}] {title}" if self._checks > 1 else title

    def _log(self, title: str, fraction: float, remark: str) -> None:
        seconds, is_over = (
            time.monotonic() - self._started,
            fraction >= 1 and self._begun == self._checks,
        )
        if seconds >= self._next_line and not is_over:
            self._next_line = seconds + min(max(seconds / 4, _FIRST_PAUSE), _LONGEST_PAUSE)
            self._console.print(
                f"{title}: {min(fraction, 1):.0%}{remark} ({seconds:,.0f} s in all)"
            )

    @contextmanager
    def _bar(self, title: str, total: int, rate: bool) -> Iterator[Callable[..., None]]:
        """Yields a function to call with how much is done, and perhaps with a remark."""
        if not self._console.is_terminal:
            yield lambda done, remark="": self._log(title, done / max(total, 1), remark)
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
