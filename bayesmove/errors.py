"""The errors that users are meant to see."""

import re
from numbers import Integral


class InputError(ValueError):
    """Data or options that cannot be used. The message names the cause and the way out."""


class FitError(RuntimeError):
    """One model could not be fitted. The comparison goes on without it."""


class NoMaximumError(FitError):
    """A model has no maximum likelihood that AIC could use, but may still have a posterior."""


def printable(text: str) -> str:
    """A name with its control characters, which could drive a terminal, written as escapes."""
    controls = "[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]"
    return re.sub(
        controls, lambda found: " " if found[0].isspace() else ascii(found[0])[1:-1], text
    )


def require_whole(name: str, value: object, least: int, most: int | None = None) -> None:
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < least:
        raise InputError(f"{name} is {value!r}, but it must be a whole number, {least} or more.")
    if most is not None and int(value) > most:
        raise InputError(f"{name} is {int(value):,}, and the limit is {most:,}. Ask for less.")
