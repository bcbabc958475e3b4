"""Monte Carlo studies, against single fits, the paper's design and each other on several executors."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import lamperti as lp
from lamperti.sampling import Exponential

CEV, OU = lp.Model.named("cev"), lp.Model.named("ou")


@pytest.mark.parametrize(
    ("model", "theta", "options"),
    [
        (CEV, [0.09, 0.08, 0.8, 1.5], {}),
        (CEV, [0.09, 0.08, 0.8, 1.5], {"method": "euler", "fixed": {"gamma": 1.4}}),
        (lp.Model("kappa*(mu - x)", "sigma", bounds={"kappa": (0, 1)}), [0.5, 0, 1], {}),
    ],
)
def test_a_replication_is_the_fit_of_the_same_path(model, theta, options):
    study = model.study(theta, 0.08, 1 / 252, 1000, 12, seed=1, **options)
    for i, x in enumerate(model.simulate(theta, 0.08, 1 / 252, 1000, 12, seed=1)):
        fit = model.fit(x, 1 / 252, **options)
        assert not ((study.estimates.loc[i] - fit.params).abs() > 1e-3 * fit.std_err.fillna(0)).any()
        assert study.std_err.loc[i].tolist() == pytest.approx(fit.std_err.tolist(), rel=2e-3, nan_ok=True)
        assert study.loglik[i] == pytest.approx(fit.loglik, abs=1e-3)


def test_the_papers_design_and_its_primary_asymptotics():
    study = lp.Model("a1 + a2*x", "b1*x**b2").study(
        [0.0072, -0.09, 0.8, 1.5], 0.08, 0.005, 2000, 500, 1, method="euler"
    )
    table, primary = study.table(), study.primary()
    # Means and standard deviations of 60,000 replications, from an independent program.
    bias, sd = np.array([0.03861, -0.523, 0, 0]), np.array([0.0374, 0.477, 0.184, 0.0838])
    assert (np.abs(table["bias"] - bias) < 0.2 * sd).all() and table["sd"].tolist() == pytest.approx(sd, rel=0.15)
    assert (np.abs(primary.errors.mean() - bias) < 0.04 * sd).all()
    assert primary.errors.std().tolist() == pytest.approx(sd, rel=0.05)
    assert (primary.t_ratios.abs() > 1.96).mean().tolist() == pytest.approx([0.205, 0.197, 0.05, 0.05], abs=0.014)
    assert table["wald_coverage"]["a2"] < 0.85 and "500 replications of 2,000 steps; all converged" in repr(study)


def test_one_seed_gives_one_result_on_any_executor(capsys):
    from distributed import Client, LocalCluster

    def run(executor, **options):
        return OU.study([1, 0, 1], dt=0.1, n=200, replications=300, seed=1, executor=executor, **options).estimates

    alone = run(None, progress=True)
    assert "/300" in capsys.readouterr().err and alone["kappa"].nunique() == 300
    with ThreadPoolExecutor(3) as threads:
        assert run(threads).equals(alone)
    options = {"host": "127.0.0.1", "dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster, Client(cluster) as client:
        assert run(client.get_executor()).equals(alone)


def test_failures_are_counted_by_cause():
    cir = lp.Model.named("cir")
    lost = cir.study([0.5, 0.05, 0.2], 0.05, 0.25, 40, 32, seed=1, scheme="euler", method="euler")
    absorbed = cir.study([0.5, -0.01, 0.1], 0.05, 0.05, 40, 32, seed=1, method="euler")
    for study, cause in ((lost, "path failed"), (absorbed, "refused by fit")):
        assert 0 < study.failures[cause] < 32 and f"{study.failures[cause]} {cause}" in study.summary()
        assert study.estimates["sigma"].isna().sum() == sum(study.failures.values())


def test_ignoring_random_times_biases_as_ait_sahalia_and_mykland_found():
    design = {"x0": 0, "sampling": Exponential(0.5), "n": 2000, "replications": 16, "seed": 1, "fixed": {"mu": 0}}
    for estimator, limit in (("fiml", 1), ("pfml", 2 * np.log(1.5))):
        kappa = OU.study([1, 0, 1], estimator=estimator, **design).estimates["kappa"]
        assert kappa.mean() == pytest.approx(limit, abs=0.05)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "heun"}, "no method"),
        ({"n": 2}, "raise n"),
        ({"paths": 9}, "replications="),
        ({"fixed": {"nu": 1}}, "the parameters are"),
    ],
)
def test_a_mistake_is_no_failed_replication(options, message):
    with pytest.raises((lp.ModelError, lp.DataError), match=message):
        OU.study([1, 0, 1], **{"dt": 1, "n": 50} | options)
