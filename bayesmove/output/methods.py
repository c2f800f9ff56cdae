"""A methods paragraph for a paper, saying what this comparison did, and its references."""

from collections.abc import Collection

import numpy as np

from bayesmove.output.summary import resolution
from bayesmove.scores.fit import Fit
from bayesmove.verdict.findings import Findings

_REFERENCES = {
    "Abril-Pla et al. 2023": "Abril-Pla, O. et al. (2023). PyMC: a modern, and comprehensive "
    "probabilistic programming framework in Python. PeerJ Computer Science 9, e1516.",
    "Burnham and Anderson 2002": "Burnham, K. P. and Anderson, D. R. (2002). Model Selection and "
    "Multimodel Inference, 2nd edition. Springer.",
    "Clauset et al. 2009": "Clauset, A., Shalizi, C. R. and Newman, M. E. J. (2009). Power-law "
    "distributions in empirical data. SIAM Review 51, 661–703.",
    "Hoffman and Gelman 2014": "Hoffman, M. D. and Gelman, A. (2014). The No-U-Turn Sampler: "
    "adaptively setting path lengths in Hamiltonian Monte Carlo. Journal of Machine Learning "
    "Research 15, 1593–1623.",
    "Kallioinen et al. 2024": "Kallioinen, N., Paananen, T., Bürkner, P.-C. and Vehtari, A. "
    "(2024). Detecting and diagnosing prior and likelihood sensitivity with power-scaling. "
    "Statistics and Computing 34, 57.",
    "Plank et al. 2013": "Plank, M. J., Auger-Méthé, M. and Codling, E. A. (2013). Lévy or not? "
    "Analysing positional data from animal movement paths. In Dispersal, Individual Movement and "
    "Spatial Ecology, Lecture Notes in Mathematics 2071. Springer.",
    "Vehtari et al. 2017": "Vehtari, A., Gelman, A. and Gabry, J. (2017). Practical Bayesian model "
    "evaluation using leave-one-out cross-validation and WAIC. Statistics and Computing 27, "
    "1413–1432.",
}


def methods(findings: Findings) -> tuple[str, list[str]]:
    observations, fits = findings.observations, findings.fits.values()
    support, provenance = observations.support, findings.provenance
    draws = max((len(fit.chains.flat) for fit in fits if fit.chains), default=0)
    names = {
        "nuts": "four chains of the No-U-Turn Sampler (Hoffman and Gelman 2014)",
        "importance": "adaptive importance sampling from their modes",
    }
    samplers = ", or else by ".join(
        names[sampler] for sampler in sorted(findings.table["sampler"].dropna().unique())
    )
    *firsts, last = (fit.model.description for fit in fits)
    bins = f"{'in' if support.bin_width or support.edges else 'as'} {resolution(observations)}"
    upper = "" if support.xmax is None else f" up to {support.xmax:g}"
    sentences = [
        f"We fitted {', '.join(firsts) + ' and ' if firsts else ''}{last} to "
        f"{observations.n_scored:,} "
        f"observations of {observations.sample.quantity}, with bayesmove "
        f"{provenance['versions']['bayesmove']}.",
        f"All models were normalised on one support, from {support.xmin:g}{upper}, with the data "
        f"treated {bins}.",
    ]
    if observations.feels_grid:
        sentences.append(
            "Short steps were scored by the probability of their bin, and the laws of any turns "
            "were widened by the error that rounding positions adds."
        )
    if censored := observations.count[observations.censored].sum():
        sentences.append(f"Of the observations, {censored:,.0f} were treated as right-censored.")
    if observations.has_zero_mass:
        sentences.append("Every model had a probability mass at zero.")
    if turning := {fit.model.name: law for fit in fits if (law := fit.candidate.turns)}:
        laws = " or ".join(dict.fromkeys(law.description for law in turning.values()))
        listed = " and ".join(turning)
        which = "every model" if len(turning) == len(fits) else listed
        sentences.append(
            f"The {observations.n_angles:,} turning angles were also scored, with {laws} fitted in "
            f"{which}."
        )
    if any(fit.candidate.is_hierarchical for fit in fits):
        sentences.append(
            f"Where parameters varied between the {observations.n_animals} animals, they were "
            "normal on a log, logit or similar scale, with standard deviations that were estimated "
            "too; any AIC is that of the marginal likelihood, by adaptive quadrature."
        )
    elif observations.n_animals > 1 and not any(
        fit.layout.animals or fit.model.lengths[0].varies_by_item for fit in fits
    ):
        sentences.append(f"Data from {observations.n_animals} animals were pooled.")
    if maxima := {fit.model.name: fit.maximum for fit in fits if fit.maximum}:
        sentences.append(
            f"We maximised the likelihood{_for(maxima, fits)} from several starts, and computed "
            "Akaike weights (Burnham and Anderson 2002)."
        )
    if profiled := [name for name in maxima if not np.isnan(maxima[name].intervals).all()]:
        sentences.append(f"We computed 95% profile-likelihood intervals{_for(profiled, fits)}.")
    if sampled := [fit.model.name for fit in fits if fit.chains]:
        sentences += [
            f"Posteriors{_for(sampled, fits)}, written in PyMC (Abril-Pla et al. 2023), were drawn "
            f"by {samplers}, keeping {draws:,} draws.",
            "We compared them by Pareto-smoothed leave-one-out cross-validation and WAIC (Vehtari "
            "et al. 2017), with weights proportional to exp(elpd), and assessed the priors by "
            "power-scaling (Kallioinen et al. 2024).",
        ]
    if any(fit.model.pooled.name == "hmm" for fit in fits):
        sentences.append("The model hmm is a composite correlated random walk (Plank et al. 2013).")
    if with_memory := [fit.model.name for fit in fits if fit.model.has_memory and fit.chains]:
        sentences.append(
            f"Models in which a step depends on earlier ones ({', '.join(with_memory)}) were "
            "scored on their one-step-ahead predictive densities."
        )
    if findings.table["n_refitted"].sum():
        sentences.append(
            "The most influential observations (Pareto k > 0.7) were scored by refits."
        )
    if tests := {fit.model.name: fit.goodness for fit in fits if fit.goodness}:
        kind = "posterior predictive checks" if sampled else "data simulated at the maximum"
        sentences.append(
            f"Absolute fit was tested{_for(tests, fits)} at an overall level of 1%, by a G-test, a "
            f"Kolmogorov–Smirnov test and {kind}."
        )
    if resampled := [name for name in tests if tests[name].n_replicates]:
        sentences.append(
            f"The two tests were calibrated by parametric bootstrap{_for(resampled, fits)}."
        )
    if textbook := [name for name in tests if name not in resampled]:
        sentences.append(
            f"Their textbook p-values, which are conservative, were used{_for(textbook, fits)}."
        )
    if findings.cutoff and (findings.tail or provenance["options"]["xmin"]):
        again = ", and the lengths above it were compared separately" if findings.tail else ""
        sentences.append(
            f"The start of the tail, {findings.cutoff.xmin:g}, was chosen to minimise the "
            f"Kolmogorov–Smirnov distance from a power law (Clauset et al. 2009){again}."
        )
    text = " ".join(sentences)
    return text, [reference for key, reference in _REFERENCES.items() if key in text]


def _for(names: Collection[str], fits: Collection[Fit]) -> str:
    """The models to which a sentence applies."""
    return " for every model" if len(names) == len(fits) else f" for {', '.join(names)}"
