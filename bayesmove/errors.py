"""The errors that users are meant to see."""


class InputError(ValueError):
    """Data or options that cannot be used. The message names the cause and the way out."""


class FitError(RuntimeError):
    """One model could not be fitted. The comparison goes on without it."""
