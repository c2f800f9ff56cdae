"""Opening the folder of a run."""

import os
from pathlib import Path

from bayesmove.studies.recovery import Recovery
from bayesmove.studies.store import Store, read_plan
from bayesmove.studies.study import Study
from bayesmove.studies.sweep import Sweep


def load_study(folder: str | os.PathLike[str]) -> Study | Sweep:
    """What a study, a sweep or a recovery has stored so far in its `out`. Nothing is run."""
    path = Path(folder).expanduser()
    plan = read_plan(path)
    kinds: dict[str, type[Study | Sweep]] = {"study": Study, "sweep": Sweep, "recovery": Recovery}
    return kinds[plan["kind"]](plan, Store(path).read())
