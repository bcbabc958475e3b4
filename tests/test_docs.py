"""The manual's examples run, and the catalogue's models work."""

import inspect
import re
import shlex
from pathlib import Path

import numpy as np
import pytest

import lamperti as lp
from lamperti.catalogue import entries
from lamperti.cli import _joined, main, parsers

ROOT = Path(__file__).parent.parent
PATHS = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
PAGES = {path.name: path.read_text("utf-8") for path in PATHS}


@pytest.mark.parametrize("page", [name for name, text in PAGES.items() if "```python" in text])
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    exec("\n".join(re.findall(r"```python\n(.*?)```", PAGES[page], re.DOTALL)), {})


@pytest.mark.parametrize("path", PATHS, ids=PAGES)
def test_links_lead_somewhere(path):
    prose = re.sub(r"(?s)```.*?```|`.*?`", "", PAGES[path.name])
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = path.parent / name if name else path
        assert target.exists(), name
        if anchor:
            titles = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles]


@pytest.mark.parametrize(
    ("prefix", "owner"), [("lp", lp), ("model", lp.Model), ("fit", lp.Fit), ("lik", lp.Likelihood)]
)
def test_the_reference_has_every_name_with_its_arguments(prefix, owner):
    listed = dict(re.findall(rf"`(?:{prefix}|lp\.{owner.__name__})\.(\w+)(?:\((.*?)\))?`", PAGES["api.md"]))
    names = [*dir(owner), *getattr(owner, "__dataclass_fields__", ())]
    assert set(listed) == {name for name in names if name[0] != "_"}
    for name, arguments in listed.items():
        if arguments:
            real = list(inspect.signature(getattr(owner, name)).parameters)
            bound = owner is not lp and not inspect.ismethod(getattr(owner, name))
            assert re.findall(r"(?:^|, )\**([a-z]\w*)", arguments) == real[bound:], name


def command_lines(text):
    return [
        shlex.split(line, comments=True)[1:] for line in re.findall(r"(?m)^ *lamperti .*", text.replace("\\\n", ""))
    ]


def test_the_examples_of_the_commands_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lines = command_lines("".join(re.findall(r"```sh\n(.*?)```", PAGES["commands.md"], re.DOTALL)))
    assert [main(line) for line in lines] == [0] * len(lines)
    assert (tmp_path / "drift.pdf").read_bytes()[:4] == b"%PDF" and (tmp_path / "fan.png").read_bytes()[1:4] == b"PNG"
    assert r"$\kappa$" in (tmp_path / "models.tex").read_text()


@pytest.mark.parametrize(("name", "parser"), parsers()[1].items(), ids=parsers()[1])
def test_the_manual_and_the_help_are_true_to_each_command(name, parser):
    """Its section, with the shared ones that it links to, names each of its flags and no other."""
    parts = re.split(r"(?m)^##+ (.*)", PAGES["commands.md"])
    sections = {title.lower().replace(" ", "-"): text for title, text in zip(parts[1::2], parts[2::2], strict=True)}
    text = sections[name] + "".join(sections[shared] for shared in re.findall(r"\(#(the-[\w-]+)\)", sections[name]))
    assert {*re.findall(r"`(--?[a-z][\w-]*)", text), "-h", "--help"} == {*parser._option_string_actions}
    examples = command_lines(parser.epilog)
    assert examples and all(line[0] == name and parser.parse_intermixed_args(_joined(line[1:])) for line in examples)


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
