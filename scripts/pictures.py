"""Draws the manual's picture, docs/overview.png, from the bundled series. It needs lamperti[plot]."""

import io
from pathlib import Path

from PIL import Image

import lamperti as lp


def main() -> None:
    fit, drawn = lp.Model.named("ckls").fit(lp.load_example("ust10y").rename("10-year yield, %")), io.BytesIO()
    lp.plot.overview(fit).savefig(drawn, dpi=100)
    palette = Image.open(drawn).convert("RGB").quantize(128, Image.Quantize.MAXCOVERAGE)  # a third of the size
    palette.save(Path(__file__).parent.parent / "docs" / "overview.png", optimize=True)


if __name__ == "__main__":
    main()
