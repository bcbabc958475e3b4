"""Time the likelihood, fits and whole processes, beside pymle-diffusion: pip install ".[bench]"."""

import contextlib
import io
import os
import subprocess
import sys
import tempfile
import warnings

import numpy as np
from pymle.core.TransitionDensity import AitSahaliaDensity
from pymle.fit.AnalyticalMLE import AnalyticalMLE
from pymle.models import CKLS
from racing import race

import lamperti as lp

DT = 1 / 252
THETA = np.array([0.09, 0.08, 0.8, 1.5])  # Jeong and Park's CEV design
PYMLE_THETA = np.array([THETA[0] * THETA[1], -THETA[0], *THETA[2:]])
MODEL = lp.Model.named("ckls")


def cev_path(n: int) -> np.ndarray:
    kappa, mu, sigma, gamma = THETA.tolist()
    path = [mu]
    for shock in (np.random.default_rng(1).standard_normal(n) * DT**0.5).tolist():
        path.append(path[-1] + kappa * (mu - path[-1]) * DT + sigma * path[-1] ** gamma * shock)
    return np.array(path)


def pymle_density() -> AitSahaliaDensity:
    model = CKLS()
    model.params = PYMLE_THETA
    return AitSahaliaDensity(model)


def likelihoods(n: int) -> None:
    x, theirs = cev_path(n), pymle_density()
    series, auto = (MODEL.likelihood(x, DT, method=method) for method in ("hermite", "auto"))
    calls = {
        "pymle, Hermite density": lambda: np.log(theirs(x[:-1], x[1:], 0, DT)).sum(),
        "hermite: value": lambda: series(THETA),
        "hermite: with score": lambda: series.score(THETA),
        "hermite: with score and Hessian": lambda: series.derivatives(THETA),
        "auto: value": lambda: auto(THETA),
        "auto: with score and Hessian": lambda: auto.derivatives(THETA),
        "logpdf, hermite": lambda: MODEL.logpdf(x[1:], x[:-1], DT, THETA, "hermite"),
        "logpdf, auto": lambda: MODEL.logpdf(x[1:], x[:-1], DT, THETA),
    }
    print(f"\nCEV, order 2, {n:,} daily steps: ns a step, and times faster than pymle's value")
    seconds = race(*calls.values())
    for label, each in zip(calls, seconds, strict=True):
        print(f"  {label:34}{each / n * 1e9:9.1f}{seconds[0] / each:8.1f}x")


def threads(n: int) -> None:
    likelihood = MODEL.likelihood(cev_path(n), DT)

    def on(count: str) -> None:
        os.environ["LAMPERTI_THREADS"] = count
        likelihood.derivatives(THETA)

    two, one = race(lambda: on("2"), lambda: on("1"))
    print(f"\nTwo threads against one, {n:,} steps with score and Hessian: {one / two:.2f}x")


def fits(n: int) -> None:
    x = cev_path(n)

    def theirs() -> None:
        bounds = [(-1, 1), (-5, 5), (0.01, 5), (0.1, 3)]
        with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
            AnalyticalMLE(x, bounds, DT, pymle_density()).estimate_params(PYMLE_THETA)

    (other,) = race(theirs, rounds=1)
    series, auto = race(lambda: MODEL.fit(x, DT, method="hermite").std_err, lambda: MODEL.fit(x, DT).std_err)
    print(f"  {n:>9,} steps: pymle {other * 1e3:8.0f}   hermite {series * 1e3:6.1f}   auto {auto * 1e3:6.1f}", end="")
    print(f"   auto is {other / auto:.0f}x faster than pymle, and {auto / series:.2f} of hermite")


def numerical_fit() -> None:
    """Yearly steps of a square-root process, on a scale that hides its closed form."""
    model = lp.Model("(kappa*(mu - exp(x)) - sigma**2/2)*exp(-x)", "sigma*exp(-x/2)")
    rng, path, c = np.random.default_rng(1), [0.05], 4 * 1.2 / (0.15**2 * -np.expm1(-1.2))
    for _ in range(1000):
        path.append(rng.noncentral_chisquare(4 * 1.2 * 0.05 / 0.15**2, c * path[-1] * np.exp(-1.2)) / c)
    (seconds,) = race(lambda: model.fit(np.log(path), 1.0), rounds=3)
    print(f"  1,000 steps, {model.fit(np.log(path), 1.0).n_rerouted:,} of them numerical: {seconds * 1e3:.0f}")


def process(label: str, *model: str) -> None:
    with tempfile.TemporaryDirectory() as cache:
        command, seconds = [sys.executable, "-m", "lamperti", "fit", "example:ust10y", *model], []
        for flags in [["--json"]] * 4 + [[]] * 3:
            began = sum(os.times()[2:4])
            subprocess.run(
                command + flags, env={**os.environ, "LAMPERTI_CACHE_DIR": cache}, check=True, capture_output=True
            )
            seconds.append(sum(os.times()[2:4]) - began)
    print(f"  {label:34}{seconds[0]:9.2f}{min(seconds[1:4]):9.2f}{min(seconds[4:]):9.2f}")


def main() -> None:
    os.environ["LAMPERTI_THREADS"] = "1"
    for n in (100_000, 1000):
        likelihoods(n)
    threads(1_000_000)
    print("\nFits with standard errors, ms (pymle starts at the truth, and gives none)")
    for n in (1000, 100_000):
        fits(n)
    numerical_fit()
    print("\nA whole process that fits the Treasury series: CPU seconds for --json cold and warm, and for the summary")
    process("4 parameters, not shipped", "--drift", "k*x*(m - log(x))", "--diffusion", "s*x**g")
    process("8 parameters, not shipped", "--drift", "a + b*x + c*x**2 + d/x", "--diffusion", "sqrt(e + f*x + g*x**h)")


if __name__ == "__main__":
    main()
