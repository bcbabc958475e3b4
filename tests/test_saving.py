"""A saved fit does all that the original does, and no damage to its file gives anything but our own error."""

import copy
import json
import os
import pickle
import random
import stat
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import lamperti as lp
from lamperti.sampling import stored as laws
from lamperti.saving import fits as saving

FROZEN = Path(__file__).with_name("fit_version_1.json")
OU, CIR, S = lp.Model.named("ou"), lp.Model.named("cir"), lp.sampling
X = CIR.simulate([2, 5, 1], 5, 1 / 12, 59, seed=1)[0]
HOLED = np.where(np.arange(60) == 7, np.nan, X)
MONTHS = pd.date_range("2001-01-31", periods=60, freq="ME", name="when")
AUTUMN = pd.date_range("2020-10-24", periods=60, freq="h", tz="Europe/Paris")  # one hour comes twice

FITS = {
    "dates": lambda: CIR.fit(pd.Series(HOLED, MONTHS, name="rate")[::-1], fixed={"mu": 5}),
    "zone": lambda: CIR.fit(pd.Series(X, AUTUMN)).robust(2),
    "several": lambda: CIR.fit({"a": pd.Series(X, MONTHS)[:30], "b": pd.Series(HOLED, MONTHS)[5:]}),
    "pfml": lambda: OU.fit(HOLED, estimator="pfml", sampling=S.Fixed(0.1), method="euler"),
    "stuck": lambda: OU.fit([1, -1, 0.9, -1.1, 1, -0.8, 1.1, -1], 1),
}


def strict(text):
    return json.loads(text, parse_constant=lambda token: pytest.fail(token))


def through_a_file(fit, folder):
    fit.save(folder / "fit.json")
    strict((folder / "fit.json").read_text())
    return lp.load_fit(folder / "fit.json")


@pytest.mark.parametrize("kind", FITS)
def test_the_loaded_fit_is_the_original(kind, tmp_path, monkeypatch):
    fit = FITS[kind]()
    with monkeypatch.context() as patch:
        patch.delattr(lp.Likelihood, "_estimate")
        again = through_a_file(fit, tmp_path)
    assert saving.encoded(again) == saving.encoded(fit) and again.model == fit.model
    assert again.to_dict() == fit.to_dict() and again.summary() == fit.summary()
    assert again._likelihood(again.params) == fit._likelihood(fit.params)
    pd.testing.assert_index_equal(again.data.index(), fit.data.index(), exact=True)
    if kind in ("dates", "several"):
        assert again.forecast(2, x0=5).equals(fit.forecast(2, x0=5)) and again.residuals().equals(fit.residuals())


@pytest.mark.parametrize(
    "index",
    [MONTHS, MONTHS - MONTHS[0], pd.RangeIndex(3, 63), pd.Index(X, name="t"), pd.Index([f"é{k}" for k in range(60)])],
)
def test_labels_that_did_not_give_the_times(index, tmp_path):
    fit = OU.fit(pd.Series(HOLED, index), times=np.arange(60) / 12)
    again = through_a_file(fit, tmp_path)
    assert again.data.index().equals(fit.data.index()) and again.data.label(9) == fit.data.label(9)


def test_every_law_is_saved_or_refused():
    mixed = S.Mixture([S.Uniform(1 / 3), S.DayNight(S.Exponential(0.1), S.Fixed(0.7), 1 / 3)], [1, 2])
    plain = [S.Gamma(0.1, 2), S.LogNormal(0.1, 0.5), S.Discrete([1, 3], [4, 1]), S.Empirical(intervals=X)]
    for law in [*plain, mixed, S.Scipy(stats.weibull_min(1.5, scale=2), 0.3), S.StateDependent(S.Uniform(1), "x")]:
        assert laws.from_plain(strict(json.dumps(laws.to_plain(law)))) == law
    for law in (S.StateDependent(mixed, np.exp), S.Scipy(stats.rv_histogram(np.histogram(X))())):
        with pytest.raises(lp.ModelError, match="cannot be saved"):
            laws.to_plain(law)


def test_version_1_opens_for_ever():
    """Never write this file again. Its log-likelihood is held against the Ornstein-Uhlenbeck law itself."""
    fit, stored = lp.load_fit(FROZEN), strict(FROZEN.read_text())
    assert fit.params.to_dict() == stored["params"] and fit.std_err["sigma"] == stored["cov"]["sigma"]["sigma"] ** 0.5
    assert (fit.fixed, fit.cov_type, fit.cov_lags, fit.n_transitions, fit.n_dropped) == (("mu",), "sandwich", 1, 21, 1)
    assert fit.data.label(7) == "2001-09-30 of series 'a'" and fit._likelihood.sampling.mean == pytest.approx(0.1)
    (kappa, mu, sigma), steps = fit.params, fit.data.steps
    decay = np.exp(-kappa * steps.dt)
    exact = stats.norm.logpdf(steps.x1, mu + (steps.x0 - mu) * decay, sigma * np.sqrt((1 - decay**2) / (2 * kappa)))
    assert fit.loglik == pytest.approx(exact.sum(), rel=1e-12) == fit._likelihood(fit.params)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('{"format": "lamperti-fit", "version": 2}', "upgrade lamperti"),
        ('{"params": {}}', "not a saved fit"),
        ('{"format": "lamperti-fit", "version": 1}', "'model' is missing"),
        ('{"format": "lamperti-fit", "version": NaN}', "NaN is not JSON"),
        ("[" * 100_000, "damaged"),
        (" " * 1_000_001, "over the limit of 1 MB"),
    ],
    ids=range(6),
)
def test_what_is_wrong_is_said(text, words, tmp_path, monkeypatch):
    monkeypatch.setattr(saving, "MAX_BYTES", 1_000_000)
    (tmp_path / "fit.json").write_text(text)
    with pytest.raises(lp.DataError, match=words):
        lp.load_fit(tmp_path / "fit.json")


def places(node):
    for key in node if isinstance(node, dict) else range(min(len(node), 2)) if isinstance(node, list) else ():
        yield node, key
        yield from places(node[key])


def mutations(count):
    rng, whole = random.Random(1), FROZEN.read_bytes()
    deep, original = json.loads('{"name": "mixture", "laws": [' * 200 + "]}" * 200), json.loads(whole)
    odd = [None, True, 0, -1, 3, 2**63, 10**400, 1e308, -1e-308, "", "inf", "((", "\ud800", "ioml", "dates", deep]
    odd += [[], [[]], [1, 2], ["kappa"], [1e308] * 5000, {}, {"name": "fixed"}, "9" * 100_000]
    for _ in range(count):
        cut, stored = rng.randrange(len(whole)), copy.deepcopy(original)
        if (chance := rng.random()) < 0.15:
            yield whole[:cut] + rng.choice([b"", rng.randbytes(1) + whole[cut + 1 :]])
            continue
        node, key = rng.choice(list(places(stored)))
        if chance < 0.3:
            del node[key]
        else:
            node[key] = rng.choice(odd)
        yield json.dumps(stored).encode()


def test_any_damage_gives_a_fit_or_our_error(tmp_path):
    refused = 0
    for content in mutations(500):
        (tmp_path / "fit.json").write_bytes(content)
        try:
            fit = lp.load_fit(tmp_path / "fit.json")
        except lp.DataError as error:
            refused += 1
            assert len(str(error)) < 600
        else:
            assert len(fit.data.step_index()) == fit.n_transitions and strict(saving.encoded(fit))
    assert 250 < refused < 480


def test_a_write_that_fails_leaves_the_old_file(tmp_path, monkeypatch):
    def half(path, content):
        with path.open("wb") as file:
            file.write(content[:100])
        raise OSError(28, os.strerror(28))

    fit, path = lp.load_fit(FROZEN), tmp_path / "fit.json"
    path.write_text("precious")
    monkeypatch.setattr(Path, "write_bytes", half)
    with pytest.raises(lp.DataError, match="No space left"):
        fit.save(path)
    assert path.read_text() == "precious" and list(tmp_path.iterdir()) == [path]


def test_links_pipes_and_permissions_are_kept(tmp_path):
    fit, real, link, pipe = lp.load_fit(FROZEN), tmp_path / "real", tmp_path / "link", tmp_path / "pipe"
    real.touch(0o600)
    link.symlink_to(real)
    fit.save(link)
    assert link.is_symlink() and stat.S_IMODE(real.stat().st_mode) == 0o600
    os.mkfifo(pipe)
    with open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        fit.save(pipe)
        assert reader.read() == real.read_bytes() and pipe.is_fifo()


def test_results_pickle_into_a_new_process(tmp_path, python):
    fit, theta = FITS["dates"](), [2, 5, 1]
    effects = OU.sampling_effects(theta, S.Fixed(0.5))
    results = [fit, fit.summary(), lp.table([fit, lp.load_fit(FROZEN)]), fit.test("kappa", 1), CIR.asymptotics(theta)]
    results += [OU.study(theta, 5, 0.1, 50, 4, seed=1), effects, effects.compare(), fit.wald_test({"kappa": 1})]
    shown = "\n".join(map(repr, results))
    (tmp_path / "all.pickle").write_bytes(pickle.dumps(results))
    assert python("import pickle; print(*map(repr, pickle.load(open('all.pickle', 'rb'))), sep='\\n')") == shown


@pytest.mark.parametrize("zone", ["America/New_York", "-05:00"])
def test_a_time_zone_stays_with_the_results(tmp_path, zone):
    """Hourly, through the night on which New York's clocks go back."""
    index = pd.date_range("2023-11-01", periods=200, freq="h", tz="UTC").tz_convert(zone)
    series = pd.Series(lp.Model.named("ou").simulate([900, 1, 3], 1, 1 / 8766, 199, seed=1)[0], index)
    lp.Model.named("ou").fit(series).save(tmp_path / "fit.json")
    fit = lp.load_fit(tmp_path / "fit.json")
    assert fit.residuals().index.equals(index[1:]) and fit.data.label(0) == f"{index[0]:%Y-%m-%d %H:%M}"
    assert fit.forecast(2).index[1] == index[-1] + pd.Timedelta(hours=2)
