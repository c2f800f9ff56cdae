"""A methods paragraph for a paper, saying what this comparison did, and its references."""

from bayesmove.output.summary import resolution
from bayesmove.scores.findings import Findings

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
    observations, standings = findings.observations, findings.standings.values()
    support, provenance = observations.support, findings.provenance
    draws = max((len(each.bayesian.chains.flat) for each in standings if each.bayesian), default=0)
    names = {
        "nuts": "four chains of the No-U-Turn Sampler (Hoffman and Gelman 2014)",
        "importance": "adaptive importance sampling from their modes",
    }
    samplers = ", or else by ".join(
        names[each] for each in sorted(findings.table["sampler"].dropna().unique())
    )
    *firsts, last = (each.model.description for each in standings)
    bins = f"{'in' if support.is_binned else 'as'} {resolution(support)}"
    upper = "" if support.xmax is None else f" up to {support.xmax:g}"
    sentences = [
        f"We fitted {', '.join(firsts) + ' and ' if firsts else ''}{last} to "
        f"{observations.n_scored:,} "
        f"observations of {observations.sample.quantity}, with bayesmove "
        f"{provenance['versions']['bayesmove']}.",
        f"All models were normalised on one support, from {support.xmin:g}{upper}, with the data "
        f"treated {bins}.",
    ]
    if censored := observations.count[observations.censored].sum():
        sentences.append(f"Of the observations, {censored:,.0f} were treated as right-censored.")
    if observations.zeros is not None:
        sentences.append("Every model had a probability mass at zero.")
    angles = observations.angles
    if turning := [each.model for each in standings if each.model.fits_turns(angles)]:
        laws = " or ".join(dict.fromkeys(each.turn_law(angles).description for each in turning))
        listed = " and ".join(each.name for each in turning)
        which = "every model" if len(turning) == len(standings) else listed
        sentences.append(
            f"The {observations.n_angles:,} turning angles were also scored, with {laws} fitted in "
            f"{which}."
        )
    if any(p.is_effect for each in standings for p in each.layout.parameters):
        sentences.append(
            f"Where parameters varied between the {observations.n_animals} animals, they were "
            "normal on a log, logit or similar scale, with half-normal priors on their standard "
            "deviations; any AIC is that of the marginal likelihood, by adaptive quadrature."
        )
    elif observations.n_animals > 1 and not any(each.model.animals for each in standings):
        sentences.append(f"Data from {observations.n_animals} animals were pooled.")
    sentences += [
        "We maximised each likelihood from several starts, and computed 95% profile-likelihood "
        "intervals and Akaike weights (Burnham and Anderson 2002).",
        "Posteriors of the same models, written in PyMC (Abril-Pla et al. 2023), were drawn by "
        f"{samplers}, keeping {draws:,} draws.",
        "We compared them by Pareto-smoothed leave-one-out cross-validation and WAIC (Vehtari et "
        "al. 2017), with weights proportional to exp(elpd), and assessed the priors by "
        "power-scaling (Kallioinen et al. 2024).",
    ]
    if any(each.model.has_memory for each in standings):
        sentences.append(
            "The hidden Markov model, a composite correlated random walk (Plank et al. 2013), was "
            "scored on its one-step-ahead predictive densities."
        )
    if findings.table["n_refitted"].sum():
        sentences.append(
            "The most influential observations (Pareto k > 0.7) were scored by refits."
        )
    sentences.append(
        "Absolute fit was tested at an overall level of 1% by a G-test and a Kolmogorov–Smirnov "
        "test, calibrated by parametric bootstrap, and by posterior predictive checks."
    )
    if findings.cutoff and (findings.tail or provenance["options"]["xmin"]):
        again = ", and the lengths above it were compared separately" if findings.tail else ""
        sentences.append(
            f"The start of the tail, {findings.cutoff.xmin:g}, was chosen to minimise the "
            f"Kolmogorov–Smirnov distance from a power law (Clauset et al. 2009){again}."
        )
    text = " ".join(sentences)
    return text, [reference for key, reference in _REFERENCES.items() if key in text]
