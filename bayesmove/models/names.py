"""Names such as "gamma" or "hmm3:weibull:~depth", and the files that list models."""

import os
import re
import runpy
import traceback
from collections.abc import Iterable, Mapping
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from typing import Any

from bayesmove.errors import InputError
from bayesmove.laws.catalogue import LENGTH_LAWS, TURN_LAWS
from bayesmove.laws.custom import CustomLaw
from bayesmove.laws.length import LengthLaw
from bayesmove.models import processes
from bayesmove.models.model import POOLING_WORDS, Model
from bayesmove.models.process import Process
from bayesmove.problem.parameters import Prior

type Named = str | os.PathLike[str] | Model
type Wanted = Named | Iterable[Named] | None

_MODULES = [
    import_module(f"{processes.__name__}.{m.name}") for m in iter_modules(processes.__path__)
]
_KINDS: list[type[Process]] = [module.PROCESS for module in _MODULES if module.PROCESS.keyword]
PROCESSES = {kind.keyword: kind for kind in _KINDS if not kind.marker}
DEFAULT_MODELS = ("power_law", "exponential", "truncated_power_law", "mixture", "hmm")
# Their tails can pass for a power law's, so they are tried before a tail alone supports one.
LOOK_ALIKES = ("mixture", "lognormal")
_KEYWORD = re.compile(rf"({'|'.join(PROCESSES)})(\d{{0,2}})")


def find_model(name: str | Model, own_laws: Iterable[LengthLaw] = ()) -> Model:
    if isinstance(name, Model):
        return name
    laws = LENGTH_LAWS | {law.name: law for law in own_laws}
    given = [word.strip() for word in str(name).split(":")]
    first, *words = (w if w.startswith("~") else w.lower().replace("-", "_") for w in given)
    pooling = next((word for word in words if word in POOLING_WORDS), "")
    words = [word for word in words if word != pooling or not word]
    if keyword := _KEYWORD.fullmatch(first):
        marked = (
            kind
            for kind in _KINDS
            if kind.keyword == keyword[1]
            and kind.marker
            and any(w.startswith(kind.marker) for w in words)
        )
        kind = next(marked, PROCESSES[keyword[1]])
        model = _with_states(str(name), kind, keyword[2], words, laws)
    elif first not in laws:
        raise InputError(f"Unknown model {name!r}. Choose from {', '.join([*laws, *PROCESSES])}.")
    elif words:
        raise InputError(f"{name!r}: only :partial or :unpooled can follow {first}.")
    else:
        model = Model((laws[first],))
    return replace(model, pooling=POOLING_WORDS.get(pooling, "complete"))


def stored_model(name: str, own_laws: Mapping[str, Any], priors: Mapping[str, str]) -> Model:
    """From what a saved result keeps: declarations of the user's laws, and priors as text."""
    model = find_model(name, [CustomLaw.declared_as(law, own_laws[law]) for law in own_laws])
    return replace(model, priors=tuple((key, Prior(text)) for key, text in priors.items()))


def _with_states(
    name: str, kind: type[Process], count: str, words: list[str], laws: Mapping[str, LengthLaw]
) -> Model:
    process, turns = kind(int(count or 2)), None
    lengths: list[LengthLaw] = []
    for word in words:
        parts = [part.strip() for part in word.split("+")]
        if changed := process.with_word(word, laws):
            process = changed
        elif word in TURN_LAWS and not turns:
            turns = word
        elif set(parts) <= set(laws) and not lengths:
            lengths = [laws[part] for part in parts]
        else:
            raise InputError(
                f"{name!r} cannot take :{word}. Give one law of lengths (gamma, or "
                f"exponential+power_law), one of turns ({', '.join(TURN_LAWS)}), partial or "
                f"unpooled{kind.usage}."
            )
    if len(lengths) < 2:
        lengths = (lengths or [laws["exponential"]]) * process.n_states
    elif count and int(count) != len(lengths):
        raise InputError(f"{name!r} names {len(lengths)} components, not {count}.")
    return Model(tuple(lengths), replace(process, n_states=len(lengths)), turns)


def require_free_name(name: str) -> None:
    """Refuse a name that a user's own model could not have in a table, or within other names."""
    if not (isinstance(name, str) and re.fullmatch(r"[a-z]\w*", name) and name == name.lower()):
        raise InputError(f"The model's name is {name!r}. Use lower-case letters, digits and _.")
    is_word = any(kind(2).with_word(name, {}) for kind in PROCESSES.values())
    if is_word or name in {*LENGTH_LAWS, *TURN_LAWS, *POOLING_WORDS} or _KEYWORD.fullmatch(name):
        raise InputError(f"The name {name} is taken. Choose another.")


def named_models(wanted: Wanted) -> tuple[list[Model], dict[str, Any]]:
    """The models in a list of names, models and model files, and any priors that the files set."""
    listed = wanted.split(",") if isinstance(wanted, str) else wanted
    listed = DEFAULT_MODELS if listed is None else listed
    items: list[Any] = []
    priors: dict[str, Any] = {}
    for item in listed if isinstance(listed, Iterable) else [listed]:
        if not isinstance(item, Model | str | os.PathLike):
            raise InputError(
                f"models holds a {type(item).__name__}. Give names, or what custom_model or "
                "from_pymc returns."
            )
        if not isinstance(item, Model) and str(item).strip().endswith(".py"):
            defined = _run_file(Path(str(item).strip()).expanduser())
            items += defined["MODELS"]
            priors |= defined.get("PRIORS", {})
        elif isinstance(item, Model) or str(item).strip():
            items.append(item)
    own_laws = [law for item in items if isinstance(item, Model) for law in item.own_laws]
    models = list(dict.fromkeys(find_model(item, own_laws) for item in items))
    if not models:
        raise InputError(
            f"No model was named. Choose from {', '.join([*LENGTH_LAWS, *PROCESSES])}."
        )
    names = [model.name for model in models]
    if len(set(names)) < len(names):
        raise InputError(f"Two models are called {max(names, key=names.count)}. Rename one.")
    return models, priors


def _run_file(path: Path) -> dict[str, Any]:
    if not path.is_file():
        raise InputError(f"The model file {path} does not exist. Check its path.")
    try:
        defined = runpy.run_path(str(path))
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        lines = [f", line {frame.lineno}" for frame in frames if frame.filename == str(path)]
        raise InputError(f"{path}{''.join(lines[-1:])}: {type(error).__name__}: {error}") from error
    if not isinstance(defined.get("MODELS"), list | tuple):
        raise InputError(f'{path} must define a list, such as MODELS = ["power_law", my_model].')
    return defined
