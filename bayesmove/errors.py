"""The errors that users are meant to see."""

from numbers import Integral


class InputError(ValueError):
    """Data or options that cannot be used. The message names the cause and the way out."""


class FitError(RuntimeError):
    """One model could not be fitted. The comparison goes on without it."""


class NoMaximumError(FitError):
    """A model has no maximum likelihood that AIC could use, but may still have a posterior."""


def require_whole(name: str, value: object, least: int) -> None:
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < least:
        raise InputError(f"{name} is {value!r}, but it must be a whole number, {least} or more.")
