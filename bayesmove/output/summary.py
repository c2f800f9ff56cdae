"""A comparison as it is printed: what was scored, the tables, the remarks and the verdict."""

from collections.abc import Iterator

from bayesmove.observations.cutoff import Cutoff
from bayesmove.observations.observations import Observations
from bayesmove.output import tables
from bayesmove.output.blocks import Block, Bullets
from bayesmove.tracks.resolution import spoken_cell
from bayesmove.verdict.findings import Findings


def summary(findings: Findings, *, data_notes: bool = True) -> Iterator[Block]:
    observations, tail = findings.observations, findings.tail
    if findings.interrupted:
        yield "Interrupted. This is what had finished."
    if findings.cutoff and not tail and findings.provenance["options"]["xmin"]:
        yield about_cutoff(findings.cutoff)
    yield what_was_scored(observations)
    yield Bullets(findings.data_notes if data_notes else [])
    yield tables.scores(findings.table)
    yield tables.totals(findings.table, with_angles=observations.n_angles > 0)
    for kind, table in findings.on_request.items():
        yield tables.on_request(kind, table)
        if kind != "groups" and "failure" in table:
            yield Bullets([f"{name}: {why}." for name, why in table["failure"].dropna().items()])
    if len(shared := findings.shared_parameters):
        yield tables.parameters(shared)
    if len(shared) < len(findings.parameters):
        yield "Each animal's own estimates are in result[name].animals(), and in parameters.csv."
    yield samplers(findings)
    if findings.table["sampler"].count():
        yield from priors(findings)
    if findings.remarks:
        yield "Remarks:"
        yield Bullets(findings.remarks)
    if tail and findings.cutoff:
        yield f"{about_cutoff(findings.cutoff)} {what_was_scored(tail.observations)}"
        yield tables.scores(tail.table)
        shown = [n for n, fit in tail.fits.items() if fit.model.levy_exponent]
        yield tables.parameters(tail.parameters.loc[shown])
        yield Bullets(
            [f"{n}: failed: {fit.failure}." for n, fit in tail.fits.items() if fit.failure]
        )
    yield f"Verdict: {findings.verdict.text}"


def samplers(findings: Findings) -> str:
    names = {"nuts": "NUTS", "importance": "importance sampling"}
    used = findings.table.groupby("sampler", sort=False)
    parts = [
        names[sampler]
        + (f" for {', '.join(of_sampler.index)}" if used.ngroups > 1 else "")
        + f" (smallest effective sample size {of_sampler['ess'].min():,.0f})"
        for sampler, of_sampler in used
    ]
    return f"Posteriors by {'; '.join(parts)}." if parts else ""


def priors(findings: Findings) -> Iterator[Block]:
    yield f"Priors, with scale = {findings.observations.scale:.6g}:"
    by_model = findings.parameters["prior"].groupby("model", sort=False)
    yield Bullets([f"{name}: {'; '.join(texts.unique())}" for name, texts in by_model])


def about_cutoff(cutoff: Cutoff) -> str:
    text = f"The tail starts at {cutoff.xmin:g}"
    if cutoff.xmin_interval:
        text += " (95% of resamples: {:g} to {:g})".format(*cutoff.xmin_interval)
    text += f", where a power law comes closest to the data (KS distance {cutoff.ks_distance:.2g}"
    return text + (")." if cutoff.p_value is None else f", bootstrap p = {cutoff.p_value:.2g}).")


def what_was_scored(observations: Observations) -> str:
    support = observations.support
    what = f"{observations.n_scored:,} " + (
        "values" if observations.starts_segment is None else "lengths"
    )
    if observations.has_zero_mass:
        what += f" ({observations.n_zeros:,} of them zero)"
    if observations.n_angles:
        what += f" and {observations.n_angles:,} turning angles ({observations.angles})"
        what += " in space" if observations.sample.in_space else ""
    if censored := observations.count[observations.censored].sum():
        what += f" ({censored:,.0f} censored)"
    if observations.n_animals > 1:
        what += f" of {observations.n_animals:,} animals"
    parts = [what, f"xmin = {support.xmin:g}"]
    if support.xmax is not None:
        parts.append(f"xmax = {support.xmax:g}")
    parts.append(resolution(observations))
    left_out = "; ".join(f"{n:,} {reason}" for reason, n in observations.left_out.items())
    return f"Scored {', '.join(parts)}." + (f" Left out: {left_out}." if left_out else "")


def resolution(observations: Observations) -> str:
    support = observations.support
    if observations.feels_grid and not support.bin_width:
        return f"on a grid of {spoken_cell(observations.cell)}"
    if support.edges:
        return f"{len(support.edges) - 1} bins as given"
    return f"bins of width {support.bin_width:g}" if support.bin_width else "continuous"
