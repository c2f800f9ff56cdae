"""Synthetic walks as a tracker would record them."""

from collections.abc import Callable
from inspect import signature
from typing import Any

import numpy as np
import pandas as pd

from bayesmove.errors import InputError, require_whole
from bayesmove.simulate import walks

WALKS: dict[str, Callable[..., walks.Path]] = {
    option.__name__: option
    for option in (
        walks.composite_crw,
        walks.levy,
        walks.truncated_levy,
        walks.crw,
        walks.crw_population,
        walks.mixed_population,
        walks.crw_3d,
        walks.brownian,
        walks.lognormal,
        walks.stop_and_go,
    )
}
_OTHER_NAMES = {"ccrw": "composite_crw", "lévy": "levy"}
_MOST_POSITIONS = 20_000_000
_ANY_SIGN = ("mu", "kappa")
_MAY_BE_ZERO = ("rate", "jitter", "spread", "irregular", "error")


def simulate_walk(
    walk: str,
    steps: int = 1000,
    *,
    animals: int = 1,
    irregular: float = 0.0,
    error: float = 0.0,
    seed: int = 0,
    **parameters: Any,
) -> pd.DataFrame:
    """Synthetic positions, in the columns id, time, x and y, as `read_tracks` takes them.

    Args:
        walk: composite_crw, levy, truncated_levy, crw, crw_population, mixed_population, crw_3d,
            brownian, lognormal or stop_and_go. crw_3d has one coordinate, depth.
        steps: The duration of each animal's track, in time steps.
        irregular: The coefficient of variation of the gaps between fixes, which are then gamma
            distributed with mean 1. At 1, fixes fall at random.
        error: The standard deviation of normal location error in each coordinate.
        parameters: The walk's own; see `bayesmove.simulate.walks`.
    """
    name, parameters = described(walk, parameters)
    for label, value, least in (("steps", steps, 1), ("animals", animals, 1), ("seed", seed, 0)):
        require_whole(label, value, least)
    if (steps + 1) * animals > _MOST_POSITIONS:
        raise InputError(f"That is over {_MOST_POSITIONS:,} positions, the limit. Ask for fewer.")
    irregular, error = _checked("irregular", irregular, 0), _checked("error", error, 0)

    times, positions = [], []
    for animal in range(animals):
        # Separate streams, so that sampling and error leave the path itself unchanged.
        moving, sampling, erring = np.random.default_rng([seed, animal]).spawn(3)
        path = WALKS[name](steps, moving, **parameters)
        when = np.arange(steps + 1.0)
        if irregular:
            when = np.append(0, np.cumsum(sampling.gamma(irregular**-2, irregular**2, steps)))
            when *= steps / when[-1]
        times.append(when)
        positions.append(np.interp(when, *path))
        if error:
            positions[-1] += erring.normal(0, error, (steps + 1, 2)) @ np.array([1, 1j])
    position = np.concatenate(positions)
    if not np.isfinite(position).all():
        raise InputError("The walk left the range of floating-point numbers. Raise mu.")
    names = [f"synthetic-{i:0{len(str(animals))}}" for i in range(1, animals + 1)]
    ids = pd.Categorical.from_codes(np.repeat(np.arange(animals), steps + 1), names)
    where = (
        {"depth": position.real} if name == "crw_3d" else {"x": position.real, "y": position.imag}
    )
    return pd.DataFrame({"id": ids, "time": np.concatenate(times), **where})


def described(walk: str, given: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """A walk's own name, and all its parameters."""
    name = str(walk).lower().replace("-", "_")
    name = _OTHER_NAMES.get(name, name)
    if name not in WALKS:
        raise InputError(f"Unknown walk {walk!r}. Choose from {', '.join(WALKS)}.")
    defaults = {
        key: parameter.default
        for key, parameter in list(signature(WALKS[name]).parameters.items())[2:]
    }
    if unknown := set(given) - set(defaults):
        raise InputError(f"{name} has no {unknown.pop()}. It takes {', '.join(defaults)}.")
    return name, {
        key: _checked(key, given.get(key, default), default) for key, default in defaults.items()
    }


def _checked(name: str, value: Any, default: Any) -> Any:
    if value is None and default is None:
        return None
    wanted = "two numbers" if np.ndim(default) else "one number"
    try:
        numbers = np.broadcast_to(np.squeeze(np.asarray(value, float)), np.shape(default))
    except TypeError, ValueError:
        raise InputError(f"{name} is {value!r}, but it must be {wanted}.") from None
    if name in _ANY_SIGN:
        is_valid, rule = np.isfinite(numbers), "finite"
    elif name in _MAY_BE_ZERO:
        is_valid, rule = np.isfinite(numbers) & (numbers >= 0), "0 or more"
    elif name == "switch":
        is_valid, rule = (numbers > 0) & (numbers <= 1), "above 0 and at most 1"
    else:
        is_valid, rule = np.isfinite(numbers) & (numbers > 0), "above 0"
    if not is_valid.all():
        raise InputError(f"{name} is {value!r}, but it must be {rule}.")
    return numbers.tolist()
