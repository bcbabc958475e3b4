"""A fit as text."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Iterator
from typing import TYPE_CHECKING

from lamperti.runtime.errors import ModelError

if TYPE_CHECKING:
    from lamperti.result import Fit


class Summary(str):
    """Text that shows as itself, not in quotes, at a prompt and in a notebook."""

    def __repr__(self) -> str:
        return str(self)


def summarise(fit: Fit) -> Summary:
    model, data = fit.model, fit.data
    drift, diffusion = (" ".join(formula.split()) for formula in (model.drift, model.diffusion))
    counts = [f"{fit.n_transitions:,} transitions"]
    counts += [f"{data.dropped:,} missing values dropped"] if data.dropped else []
    counts += [f"{data.superseded:,} values dropped for a later one at the same time"] if data.superseded else []
    facts = {
        "Model": _titled(model.name, f"dX = ({drift}) dt + ({diffusion}) dW"),
        "Domain": "({:g}, {:g})".format(*model.domain),
        "Data": _titled(data.name, ", ".join(counts)),
        "Time": data.timing,
        "Density": f"{fit.method}: {_accuracy(fit)}",
        "Log-likelihood": f"{fit.loglik:.3f}    AIC {fit.aic:.3f}    BIC {fit.bic:.3f}",
        "Converged": "yes" if fit.converged else "NO",
    }
    lines = [*(f"{label:<16}{text}" for label, text in facts.items()), "", *_table(fit)]
    for note in _notes(fit):
        lines += ["", textwrap.fill(note, 100)]
    return Summary("\n".join(lines))


def _accuracy(fit: Fit) -> str:
    if fit.method.approximate:
        noise = f" (Monte Carlo standard error {fit.loglik_error:.2g})" if fit.method.simulated else ""
        gap = fit.loglik - fit.exact_loglik
        return f"log-likelihood {abs(gap):.3g} {'above' if gap > 0 else 'below'} the exact one at this estimate{noise}"
    if not fit.loglik_error and not fit.n_rerouted:
        return "in closed form"
    rerouted = f"{fit.n_rerouted:,} steps rerouted from the series to the exact density"
    return f"{rerouted}; estimated error {fit.loglik_error:.1g}"


def _titled(name: str | None, text: str) -> str:
    return f"{''.join(c if c.isprintable() else ' ' for c in name)}: {text}" if name else text


def _table(fit: Fit) -> Iterator[str]:
    width = max(map(len, fit.model.parameters), default=0) + 2
    remarks = {"fixed": fit.fixed, "at a bound": fit.at_bound, "not identified": fit.not_identified}
    interval, corrected = fit.conf_int(), fit.corrected() if fit.converged and fit._full_information else None
    error, sizes = fit.std_err, fit.params.abs()
    needed = {name: 3 + math.log10(sizes[name] / error[name]) for name in error.index if sizes[name] > error[name] > 0}
    digits = {name: min(max(int(needed.get(name, 0)), 5), 15) for name in error.index}
    cell = 9 + max(digits.values(), default=5)
    titles = ["estimate", "std. error", *([] if corrected is None else ["corrected"])]
    kind = "95% interval" if fit._full_information else "95% Wald interval"
    yield " " * width + "".join(f"{title:>{cell}}" for title in titles) + f"{kind:>{2 * cell}}"
    for name in fit.model.parameters:
        cells = [f"{fit.params[name]:.{digits[name] + 1}g}"]
        if not math.isnan(interval["lower"][name]):
            cells += [f"{error[name]:.4g}"] + ([] if corrected is None else [f"{corrected[name]:.{digits[name] + 1}g}"])
            cells += [f"{end:.{digits[name]}g}" for end in interval.loc[name]]
        row = f"{name:<{width}}" + "".join(f"{'' if text == 'nan' else text:>{cell}}" for text in cells)
        yield "    ".join([row, *(remark for remark, names in remarks.items() if name in names)])


def _bias(fit: Fit) -> str:
    try:
        return ", ".join(f"{name} by {value:+.2g}" for name, value in fit.bias.dropna().items())
    except ModelError as reason:
        return f"by how much is not known here, as {reason}"


def _notes(fit: Fit) -> Iterator[str]:
    if not fit.converged:
        yield f"Not converged: {fit.message}. The values above are where the search stopped, not estimates."
    if fit.not_identified:
        yield (
            f"Not identified: {', '.join(fit.not_identified)}. Other values fit the data equally well. "
            "Hold one with fixed=, or write the model with fewer parameters."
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
            "The intervals are the classical ones: the theory for a finite span covers FIML only. Over a short "
            "span, they cover less than they state, and estimates of mean reversion are too high."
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
