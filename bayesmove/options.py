"""The options of a comparison. Python, the command line and study files all take them from here."""

from dataclasses import dataclass, field
from typing import Any, Literal

SAMPLERS = ("nuts", "importance", "none")
POOLINGS = ("complete", "partial", "none")
ANGLES = ("fitted", "von_mises", "wrapped_cauchy", "uniform", "none")


def option(default: Any, text: str, typed: type = str, **rule: Any) -> Any:
    """`typed` is what the command line reads.

    A rule is `choices`; `least` and `most` for a whole number; `above_zero` or `from_zero`
    for any number; or a `word` that may stand in place of the number.
    """
    return field(default=default, metadata={"text": text, "typed": typed, **rule})


@dataclass(frozen=True)
class Options:
    """The keyword arguments of `compare`."""

    models: Any = option(
        None,
        "Names such as gamma or hmm3:weibull:~depth, or model files (NAME.py), with commas "
        "between; in Python also a list, which may hold models of your own. By default power_law, "
        "exponential, truncated_power_law, mixture and, for a sequence of steps, hmm.",
    )
    xmin: float | Literal["auto"] | None = option(
        None,
        "The smallest value kept, or auto for the start of the tail. By default the smallest "
        "positive value, with the tail in a second table.",
        from_zero=True,
        word="auto",
    )
    xmax: float | Literal["max"] | None = option(
        None,
        "The largest value kept, or max for the largest seen. Models end there.",
        above_zero=True,
        word="max",
    )
    bin_width: float | None = option(
        None,
        "The resolution of the values; 0 for continuous. By default it is detected.",
        float,
        from_zero=True,
    )
    resolution: float | None = option(
        None,
        "The grid to which positions were rounded, in their own unit (degrees for longitude and "
        "latitude); 0 for none. By default it is detected.",
        float,
        from_zero=True,
    )
    angles: str = option(
        "fitted",
        "fitted (the default) gives every model von Mises turns centred on 0 or π; von_mises and "
        "wrapped_cauchy estimate the centre too; uniform fits turns only in models with memory; "
        "none scores lengths alone.",
        choices=ANGLES,
    )
    pooling: Any = option(
        "complete",
        "Animals share all parameters (complete, the default), come from one population "
        "(partial), or are fitted alone (none). Several give a row each.",
    )
    zero_mass: bool = option(False, "Score lengths of zero, by a probability of their own.", bool)
    tail: bool = option(True, "Without xmin, compare the tail too (the default).", bool)
    bootstrap: int = option(
        0,
        "Resamples that give the tail's cut-off an interval and a p-value.",
        int,
        least=0,
        most=100_000,
    )
    priors: Any = option(
        None,
        'PyMC distributions in place of defaults: {"power_law": {"mu": pm.Uniform.dist(1, 3)}}. '
        "A prior for a rate applies to rate × scale.",
        dict,
    )
    scale: float | None = option(
        None, "The reference length for priors. By default the median.", float, above_zero=True
    )
    sampler: Literal["nuts", "importance", "none"] | None = option(
        None,
        "nuts; importance, which gives way to NUTS where its checks fail; or none, for maximum "
        "likelihood alone. By default NUTS up to 10,000 steps or distinct values.",
        choices=SAMPLERS,
    )
    draws: int | None = option(
        None,
        "Posterior draws kept from each of four chains, from 250 to 25,000. By default 1,000, or "
        "250 above 50,000 steps or distinct values.",
        int,
        least=250,
        most=25_000,
    )
    max_refits: int = option(
        4, "The most observations to refit a model without, for a high Pareto k (4).", int, least=0
    )
    seed: int = option(
        0, "The same seed gives the same result, on any number of cores.", int, least=0
    )
    cores: int | None = option(
        None,
        "The most chains to run at once, up to 1,024. By default one for each processor.",
        int,
        least=1,
        most=1024,
    )
