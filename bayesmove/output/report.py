"""The report: one HTML page, and its tables and figures as files."""

import base64
import html
import json
from collections.abc import Mapping
from importlib.resources import files
from pathlib import PurePath
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from bayesmove.output import tables
from bayesmove.output.blocks import Block, Bullets, Table, as_html, as_text
from bayesmove.output.figures import rendered
from bayesmove.output.folder import PAGE_MARK
from bayesmove.output.markup import as_latex, as_markdown
from bayesmove.output.methods import methods
from bayesmove.output.summary import about_cutoff, priors, summary, what_was_scored
from bayesmove.verdict.findings import Findings

_CAPTIONS = {
    "survival": "The share of observations at least as long as x, with each model's fit.",
    "frequency": "The density of the observations in widening classes, with each model's fit.",
    "weights": "Each model's weight under the classical and the Bayesian criteria.",
    "gains": "Where each model gains on the best one (rising) or loses to it (falling). The scale "
    "is linear within ±10 and logarithmic beyond.",
    "checks": "LOO-PIT, which under a good model stays mostly in the grey band; then each model's "
    "95% posterior predictive range for statistics of the data (black line).",
    "states": "The most probable state of each step. States are numbered by the length of their "
    "steps at the maximum.",
    "profiles": "The profile likelihood over the posterior, for each parameter.",
    "covariates": "The chance of each change of state against each covariate, with its 95% "
    "posterior band. Other covariates are at their means.",
    "animals": "Each animal's posterior median and 95% interval. Grey is the population's.",
    "tail": "The tail on its own, with each model's fit.",
}


def report_page(findings: Findings, figures: Mapping[str, Figure]) -> str:
    return _page(findings, {name: rendered(figure, "svg") for name, figure in figures.items()})


def report_files(findings: Findings, figures: Mapping[str, Figure]) -> dict[str, Any]:
    """File contents by name: text, bytes, or a frame for CSV."""
    formats: dict[str, Any] = {
        f"{name}.{kind}": rendered(figure, kind)
        for name, figure in figures.items()
        for kind in ("svg", "pdf", "png")
    }
    formats["report.html"] = _page(findings, {name: formats[f"{name}.svg"] for name in figures})
    formats["summary.txt"] = as_text(summary(findings)) + "\n"
    for name, (frame, table) in _named_tables(findings).items():
        formats[f"{name}.csv"] = frame.reset_index()
        formats |= {f"{name}.tex": as_latex(table), f"{name}.md": as_markdown(table)}
    return formats


def _named_tables(findings: Findings) -> dict[str, tuple[pd.DataFrame, Table]]:
    by_animal = tables.by_animal(findings.observations)
    named = {
        "table": (findings.table, tables.scores(findings.table)),
        "parameters": (findings.parameters, tables.parameters(findings.parameters)),
        "checks": (findings.checks, tables.checks(findings.checks)),
        "contrast": (findings.contrast, tables.contrast(findings.contrast)),
        "data": (by_animal, tables.animals(by_animal)),
    }
    for kind, frame in findings.on_request.items():
        named[kind if kind in ("evidence", "groups") else f"leave_out_{kind}"] = (
            frame,
            tables.on_request(kind, frame),
        )
    if findings.tail:
        of_tail = _named_tables(findings.tail)
        named |= {f"tail_{name}": of_tail[name] for name in ("table", "parameters", "checks")}
    return named


def _page(findings: Findings, images: Mapping[str, bytes]) -> str:
    def shown(*prefixes: str) -> str:
        return "".join(
            f'<figure><img alt="{html.escape(_CAPTIONS[prefix])}" src="data:image/svg+xml;base64,'
            f'{base64.b64encode(image).decode()}"><figcaption>{html.escape(_CAPTIONS[prefix])}'
            "</figcaption></figure>"
            for prefix in prefixes
            for name, image in images.items()
            if name.split("_")[0] == prefix
        )

    def blocks(*items: Block) -> str:
        return as_html(items)

    observations, table, tail = findings.observations, findings.table, findings.tail
    paragraph, references = methods(findings)
    explained = findings.contrast["explanation"].dropna()
    sections = {
        "Verdict": blocks(findings.verdict.text),
        "Scores": blocks(
            what_was_scored(observations),
            tables.scores(table),
            *(
                f"The figures lack the fit of {name}, whose code is not stored with a result."
                for name, fit in findings.fits.items()
                if not fit.model.has_density
            ),
            tables.totals(table, with_angles=observations.n_angles > 0),
            *(tables.on_request(kind, frame) for kind, frame in findings.on_request.items()),
            "Other weights, and Vuong's test against the best model where the two are not nested:",
            tables.weights(table),
        )
        + shown("survival", "frequency", "weights", "gains", "states"),
        "Parameters": blocks(tables.parameters(findings.shared_parameters), *priors(findings))
        + shown("profiles", "covariates", "animals"),
        "AIC against LOO": blocks(
            "The gap is LOO's elpd minus AIC's estimate of it, loglik − K.",
            tables.contrast(findings.contrast),
            Bullets([f"{name}: {why}." for name, why in explained.items()]),
        ),
        "Absolute fit": blocks(
            "A model fits if it passes every check. Their levels sum to 1%: 0.4% for each test of "
            "the lengths, and 0.04% for each predictive check.",
            tables.checks(findings.checks),
        )
        + shown("checks"),
    }
    if not table["sampler"].count():
        del sections["AIC against LOO"]
    if tail and findings.cutoff:
        sections["The tail"] = blocks(
            f"{about_cutoff(findings.cutoff)} {what_was_scored(tail.observations)}",
            tables.scores(tail.table),
            tables.parameters(tail.parameters),
            Bullets(tail.remarks),
        ) + shown("tail")
    record = findings.provenance
    sections |= {
        "Data": blocks(
            Bullets(findings.data_notes), tables.animals(tables.by_animal(observations))
        ),
        "Diagnostics": blocks(
            tables.diagnostics(table, findings.parameters) if table["sampler"].count() else "",
            Bullets(findings.remarks),
        ),
        "Methods": blocks(paragraph, Bullets(references)),
        "To repeat": blocks(
            Bullets(
                [
                    *([f"Command: {record['command']}"] if "command" in record else []),
                    "Options: "
                    + ", ".join(f"{k}={json.dumps(v)}" for k, v in record["options"].items()),
                    "Versions: " + ", ".join(f"{k} {v}" for k, v in record["versions"].items()),
                    f"SHA-256 of the data as processed: {record['data_sha256']}",
                ]
            )
        ),
    }
    anchors = {name: name.lower().replace(" ", "-") for name in sections}
    verdict, *rest = (
        f'<section id="{anchors[name]}"><h2>{name}</h2>{content}</section>\n'
        for name, content in sections.items()
    )
    links = " ".join(f'<a href="#{anchors[name]}">{name}</a>' for name in list(sections)[1:])
    source = observations.sample.source
    title = html.escape(
        "Movement models compared" + (f": {PurePath(source).name}" if source else "")
    )
    style = files("bayesmove.output").joinpath("report.css").read_text("utf-8")
    return (
        f'<!doctype html>\n<html lang="en"><head><meta charset="utf-8">{PAGE_MARK}'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>{title}</title><style>{style}</style></head>\n<body><h1>{title}</h1>\n"
        f"{verdict}<nav>{links}</nav>\n{''.join(rest)}</body></html>\n"
    )
