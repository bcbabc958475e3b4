"""How often a 90% forecast interval holds the value to come, as in docs/diagnostics.md."""

import numpy as np
import pandas as pd

import lamperti as lp

AHEAD, REPLICATIONS = np.array([1.0, 5.0]), 100


def coverage(kappa: float) -> "pd.Series[float]":
    """Each interval's probability comes from the true law, so that few replications are needed."""
    model, truth, rows = lp.Model.named("ou"), [kappa, 0.05, 0.02], []
    for x in np.asarray(model.simulate(truth, dt=1 / 12, n=120, paths=REPLICATIONS, seed=1)):
        fit, row = model.fit(x, 1 / 12), {}
        for uncertainty in (False, True):
            ends = fit.forecast(AHEAD, quantiles=(0.05, 0.95), uncertainty=uncertainty)[["5%", "95%"]].to_numpy()
            held = np.diff(model.cdf(ends, x[-1], AHEAD[:, None], truth))[:, 0]
            row |= {f"{years:g} ahead, {uncertainty=}": p for years, p in zip(AHEAD, held, strict=True)}
        rows.append(row)
    table = 100 * pd.DataFrame(rows)
    return table.mean().round(0).astype(str) + " ± " + table.sem().round(1).astype(str)


if __name__ == "__main__":
    print(pd.DataFrame({f"kappa {kappa}": coverage(kappa) for kappa in (0.1, 0.5)}).to_string())
