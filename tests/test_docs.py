"""The manual's examples run, and the catalogue's models work."""

import re
from pathlib import Path

import numpy as np
import pytest

import lamperti as lp
from lamperti.catalogue import entries
from lamperti.cli import main

ROOT = Path(__file__).parent.parent
PAGES = {path.name: path.read_text("utf-8") for path in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}


@pytest.mark.parametrize("page", [name for name, text in PAGES.items() if "```python" in text])
def test_examples_run(page):
    exec("\n".join(re.findall(r"```python\n(.*?)```", PAGES[page], re.DOTALL)), {})


def test_the_spec_file_example_is_read(tmp_path):
    (tmp_path / "spec.toml").write_text(re.findall(r"```toml\n(.*?)```", PAGES["models.md"], re.DOTALL)[0])
    assert lp.Model.from_file(tmp_path / "spec.toml").bounds == {"gamma": (0, 2)}


def test_every_name_in_the_listing_gives_its_model(capsys):
    assert main(["models"]) == 0
    lines = capsys.readouterr().out.splitlines()
    for heading, equation in zip(lines[::2], lines[1::2], strict=True):
        for name in heading.partition(":")[0].split(", "):
            model = lp.Model.named(name.upper())
            assert equation.strip() == f"dX = ({model.drift}) dt + ({model.diffusion}) dW"
    assert lp.Model.named("Aït-Sahalia 1996") == lp.Model.named("nld")


@pytest.mark.parametrize("name", [entry.names[0] for entry in entries()])
def test_fed_funds_fits_under_every_model(fed_funds, name):
    fit = lp.Model.named(name).fit(fed_funds, dt=1 / 12)
    assert fit.converged and np.isfinite(fit.std_err).all() and fit.loglik_error < 1e-3
    nested = {"ckls": 1688.785, "nonlinear-cev": 1792.537, "ait-sahalia": 1792.749, "pearson": 1767.473}
    assert fit.loglik > nested.get(name, 1563)
