"""Progress on standard error: a bar in a terminal or notebook, plain lines in a log."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

_SECONDS_BETWEEN_LINES = 10

# Hears the subject, the stage, and the share of that stage done.
type Show = Callable[[str, str, float], None]


@contextmanager
def progress_display(enabled: bool) -> Iterator[Show]:
    console = Console(stderr=True, highlight=False, markup=False)
    if not enabled:
        yield lambda *_: None
    elif console.is_terminal or console.is_jupyter:
        columns = (
            TextColumn("{task.description}", markup=False),
            BarColumn(20),
            TimeElapsedColumn(),
        )
        with Progress(*columns, console=console, transient=True) as bars:
            task = bars.add_task("", total=None)
            yield lambda subject, stage, share: bars.update(
                task, description=f"{subject}: {stage}", total=1.0, completed=min(share, 0.999)
            )
    else:
        last_subject, last_time = "", 0.0

        def log(subject: str, stage: str, share: float) -> None:
            nonlocal last_subject, last_time
            if subject != last_subject or monotonic() - last_time > _SECONDS_BETWEEN_LINES:
                last_subject, last_time = subject, monotonic()
                console.print(f"{subject}: {stage}" + (f", {share:.0%}" if 0 < share < 1 else ""))

        yield log
