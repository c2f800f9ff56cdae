"""A study's TOML file, checked before anything is simulated."""

import hashlib
import json
import os
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from bayesmove.comparison.settings import Settings
from bayesmove.errors import InputError
from bayesmove.models.names import find_model
from bayesmove.options import Options
from bayesmove.output.strict_json import plain
from bayesmove.studies.generators import ModelGenerator, WalkGenerator
from bayesmove.studies.grid import PROCESSING, VARIED_OPTIONS, grid, options_in
from bayesmove.studies.runner import Cell, Job
from bayesmove.studies.store import Row
from bayesmove.studies.trial import trial

type Design = str | os.PathLike[str] | Mapping[str, Any]

_KEYS = ("replicates", "seed", "steps", "checks", "generator", "processing", "compare")
_NOT_IN_COMPARE = {"seed": "at the top of the file", "bootstrap": "nowhere: it moves no verdict"}


@dataclass(frozen=True)
class _Trials:
    cells: list[Cell]
    generators: dict[str, tuple[WalkGenerator | ModelGenerator, Settings]]
    checks: bool

    def __call__(self, number: int, replicate: int) -> list[Row]:
        cell = self.cells[number]
        generator, options = self.generators[cell["generator"]]
        options = replace(options_in(cell, options), seed=task_seed(options.seed, cell, replicate))
        sample, truth = generator.draw(cell, options)
        return trial(sample, options, truth, "leader" if self.checks else "none")


def task_seed(seed: int, cell: Cell, replicate: int) -> int:
    """From what the task is, so that neither other cells nor the workers have a say."""
    text = json.dumps([seed, cell, replicate], sort_keys=True)
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8])


def study_job(design: Design) -> Job:
    if isinstance(design, Mapping):
        return _job(design)
    try:
        return _job(tomllib.loads(Path(design).expanduser().read_text("utf-8-sig")))
    except FileNotFoundError:
        raise InputError(f"{design} does not exist. Name a study's TOML file.") from None
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{design} is not TOML in UTF-8: {error}. Correct it.") from None
    except InputError as error:
        raise InputError(f"{design}: {error}") from None


def _job(design: Mapping[str, Any]) -> Job:
    design = _table("The study", design, _KEYS)
    processing = _table("[processing]", design.get("processing", {}), ("fixes", *PROCESSING))
    given = _table("[compare]", design.get("compare", {}))
    for key in set(given) & set(_NOT_IN_COMPARE):
        raise InputError(f"[compare] has {key}, which goes {_NOT_IN_COMPARE[key]}.")
    if (checks := design.get("checks", True)) not in (True, False):
        raise InputError(f"checks is {checks!r}, but it must be true or false.")
    varied = {k: given.pop(k) for k in VARIED_OPTIONS if isinstance(given.get(k), list | tuple)}
    options = Settings.of({"tail": checks} | given | {"seed": design.get("seed", 0)})
    settings = grid({"steps": design.get("steps", 1000)} | processing | varied, options)

    entries = design.get("generator")
    if not entries:
        raise InputError('There is no [[generator]]. Add one, with a line such as walk = "levy".')
    entries = [
        _table("A generator", e) for e in (entries if isinstance(entries, list) else [entries])
    ]
    generators, cells = {}, []
    for entry in entries:
        name, generator, its_options = _generator(dict(entry), options)
        if name in generators:
            raise InputError(f"Two generators are called {name!r}. Give each a name.")
        for setting in settings:
            generator.check(setting, options_in(setting, its_options))
        generators[name] = generator, its_options
        cells += [{"generator": name, "truth": generator.truth(s).model} | s for s in settings]
    described = {name: given.described() for name, (_, given) in generators.items()}
    identity = {"generators": plain(entries), "options": described, "checks": checks}
    identity["from_prior"] = [
        name for name, (g, _) in generators.items() if isinstance(g, ModelGenerator) and not g.given
    ]
    trials = _Trials(cells, generators, checks)
    return Job("study", cells, design.get("replicates", 100), trials, identity)


def _generator(
    entry: dict[str, Any], options: Settings
) -> tuple[str, WalkGenerator | ModelGenerator, Settings]:
    if ("walk" in entry) == ("model" in entry):
        raise InputError('A generator needs either walk = "..." or model = "...".')
    for key in {"steps", "seed"} & set(entry):
        raise InputError(f"A generator has {key}, which goes at the top of the file.")
    name, walk, model = (entry.pop(key, None) for key in ("name", "walk", "model"))
    if "models" in entry:
        options = Settings.of(options.given | {"models": entry.pop("models")})
    details = ", ".join(f"{key}={value}" for key, value in entry.items())
    generator: WalkGenerator | ModelGenerator
    if walk is None:
        animals = entry.pop("animals", 1)
        generator = ModelGenerator(
            find_model(model, [law for m in options.candidates for law in m.own_laws]),
            entry,
            animals,
        )
        walk = generator.model.name
    else:
        generator = WalkGenerator(walk, entry)
    name = str(name or (f"{walk} ({details})" if details else walk))
    return name, generator, options


def _table(where: str, given: Any, known: tuple[str, ...] | None = None) -> dict[str, Any]:
    if not isinstance(given, Mapping):
        raise InputError(f"{where} must be a table of keys and values, not {given!r}.")
    table = {str(key).lower().replace("-", "_"): value for key, value in given.items()}
    for key in table:
        if known and key not in known:
            hint = " It goes in [compare]." if key in vars(Options()) else ""
            raise InputError(f"{where} has no key {key!r}. It takes {', '.join(known)}.{hint}")
    return table
