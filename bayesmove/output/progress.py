"""Progress on standard error: a bar in a terminal or notebook, plain lines in a log."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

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
        shown: set[tuple[str, str]] = set()

        def log(subject: str, stage: str, _: float) -> None:
            if (subject, stage) not in shown:
                shown.add((subject, stage))
                console.print(f"{subject}: {stage}")

        yield log
