"""A fit's summary: the facts, the table of estimates, and what the reader should know."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from lamperti.data.columns import some
from lamperti.output.layout import Name, Summary, Table, numeral
from lamperti.runtime.errors import ModelError

if TYPE_CHECKING:
    from lamperti.result import Fit

__all__ = ["Summary", "equation", "estimates", "kind_of_errors", "remark", "summarise"]

_NOISY = 5.0


def summarise(fit: Fit) -> Summary:
    model = fit.model
    facts = {
        "Model": _titled(model.name, equation(model.drift, model.diffusion)),
        "Domain": "({:g}, {:g})".format(*model.domain),
        "Data": _titled(fit.data.name, _counts(fit)),
        "Time": fit.data.timing,
        "Density": str(fit.method),
        "Accuracy": _accuracy(fit),
        **({"Noise": f"Monte Carlo standard error {fit.loglik_error:.2g}"} if fit.method.simulated else {}),
        "Log-likelihood": f"{fit.loglik:.3f}    AIC {fit.aic:.3f}    BIC {fit.bic:.3f}",
        "Std. errors": kind_of_errors(fit),
        "Converged": "yes" if fit.converged else "NO",
    }
    tables = [estimates(fit, _in_full)] if model.parameters else []
    return Summary.of(facts, *tables, *_notes(fit))


def equation(drift: str, diffusion: str) -> str:
    return " ".join(f"dX = ({drift}) dt + ({diffusion}) dW".split())


def estimates(fit: Fit, forms: Callable[[float, float], tuple[str, str]]) -> Table:
    """`forms` gives the formats of an estimate and of its standard error, from the two."""
    interval, corrects = fit.conf_int(), fit.converged and fit._full_information
    corrected = fit.corrected() if corrects else (fit.params * math.nan).rename("corrected")
    frame = pd.concat([fit.params, fit.std_err, corrected.where(interval["lower"].notna()), interval], axis=1)
    titles = {"estimate": "estimate", "std_err": "std. error", "corrected": "corrected"}
    titles |= {"lower": "95% lower", "upper": "95% upper"}
    shown = [column for column in titles if column == "estimate" or frame[column].notna().any()]
    rows = []
    for name, row in frame.to_dict("index").items():
        value, error = forms(row["estimate"], row["std_err"])
        cells = [numeral(row[column], error if column == "std_err" else value) for column in shown]
        rows.append([Name(name), *cells, *filter(None, [remark(fit, str(name))])])
    header = ["", *(titles[column] for column in shown), *[""] * any(remark(fit, name) for name in frame.index)]
    return Table(header, [rows], _frame=frame.rename_axis("parameter"))


def remark(fit: Fit, name: str) -> str:
    """Why a parameter has no standard error."""
    kinds = {"fixed": fit.fixed, "at a bound": fit.at_bound, "not identified": fit.not_identified}
    return ", ".join(kind for kind, names in kinds.items() if name in names)


def kind_of_errors(fit: Fit) -> str:
    if not fit.converged:
        return "none"
    if fit.cov_type != "sandwich":
        return "from the observed information"
    if fit.cov_lags == 0:
        return "sandwich (robust), White's"
    lags = "lags chosen from the data" if fit.cov_lags is None else f"{fit.cov_lags} lag{'s' * (fit.cov_lags > 1)}"
    return f"sandwich (robust), with {lags} in Parzen's kernel"


def _in_full(value: float, error: float) -> tuple[str, str]:
    needed = int(4 + math.log10(abs(value)) - math.log10(error)) if abs(value) > error > 0 else 0
    return f".{min(max(needed, 6), 16)}g", ".4g"


def _counts(fit: Fit) -> str:
    data = fit.data
    dropped = [f"{data.dropped:,} missing values dropped"] if data.dropped else []
    dropped += [f"{data.superseded:,} values dropped for a later one at the same time"] if data.superseded else []
    return ", ".join([f"{fit.n_transitions:,} transitions", *(dropped or ["no rows dropped"])])


def _accuracy(fit: Fit) -> str:
    if fit.method.approximate:
        gap = fit.loglik - fit.exact_loglik
        return f"log-likelihood {abs(gap):.3g} {'above' if gap > 0 else 'below'} the exact one at this estimate"
    if not fit.loglik_error and not fit.n_rerouted:
        return "exact, in closed form"
    rerouted = f"{fit.n_rerouted:,} steps rerouted from the series to the exact density; " * bool(fit.n_rerouted)
    return f"{rerouted}estimated error of the log-likelihood {fit.loglik_error:.1g}"


def _titled(name: str | None, text: str) -> str:
    return f"{name}: {text}" if name else text


def _bias(fit: Fit) -> str:
    try:
        return ", ".join(f"{name} by {value:+.2g}" for name, value in fit.bias.dropna().items())
    except ModelError as reason:
        return f"by how much is not known here, as {reason}"


def _noise_ratio(fit: Fit) -> float:
    """The mean of the squared moves per unit of time, over the ratio of their sums. For a diffusion it is near 1."""
    steps = fit.data.steps
    if steps.equal or fit.estimator != "fiml":
        return 1.0
    squares = np.square(steps.x1 - steps.x0)
    return float(np.mean(squares / steps.dt) * np.sum(steps.dt) / squares.sum())


def _notes(fit: Fit) -> Iterator[str]:
    if len(slips := fit.outliers()):
        found = some([f"{value:g} at {label}" for label, value in slips[["label", "value"]].values[:5]], len(slips))
        yield (
            f"Check the data: {found}. Neither the model nor the neighbouring values allow for such a move. "
            "If it is a slip, correct it or mark it as missing, since it can dominate the estimates."
        ) + (f" fit.outliers() lists the worst {len(slips)}, and there may be more." if len(slips) > 5 else "")
    if (ratio := _noise_ratio(fit)) > _NOISY:
        yield (
            f"Check the times: the shortest gaps dominate this fit, and imply {ratio:.0f} times the variance of the "
            "series as a whole. That is the mark of noise in the values, as in trades. Thin the series, or use PFML."
        )
    if not fit.converged:
        yield f"Not converged: {fit.message}. The values above are where the search stopped, not estimates."
    if fit.not_identified:
        yield (
            f"Not identified: {', '.join(fit.not_identified)}. Other values fit the data equally well. "
            "Hold one with fixed= (command line: --fix), or write the model with fewer parameters."
        )
    if fit.at_bound:
        yield f"At a bound: {', '.join(fit.at_bound)}. The other standard errors treat these values as known."
    if fit.estimator == "pfml" and fit.converged:
        yield (
            f"PFML takes every interval to be the mean, so it is biased however long the series: {_bias(fit)}. "
            "Its standard errors allow for the serially correlated score, and are centred on the biased limit."
        )
    if not fit._full_information:
        yield (
            "The intervals are Wald's classical ones: the theory for a finite span covers FIML only. Over a short "
            "span, they cover less than they state, and estimates of mean reversion are too high."
        )
    elif not fit._finite_span:
        yield (
            "The intervals are Wald's, from the sandwich. They do not take the model to be right, but nor do they "
            "allow for the span of the data, as the corrected estimates do."
        )
    elif fit.converged and fit.n_estimated:
        yield (
            "The corrected estimates and the intervals allow for the span of the data (Jeong and Park's primary "
            "asymptotics); the standard errors do not."
        )
        corrected, interval = fit.corrected(), fit.conf_int()
        if outside := list(corrected.index[(corrected < interval["lower"]) | (corrected > interval["upper"])]):
            yield (
                f"Corrected beyond its interval: {', '.join(outside)}. The bias changes quickly near this estimate, "
                "so the correction overshoots; rely on the interval."
            )
