"""What a printed result is made of, facts, tables and notes, and how each looks as text, HTML and LaTeX."""

from __future__ import annotations

import html
import math
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from lamperti.output import tex

if TYPE_CHECKING:
    import pandas as pd

WIDTH = 80
_LABEL, _GAP = 16, 3
_HEADINGS = {
    "std_err": "std. error",
    "pvalue": "p-value",
    "log_density": "log density",
    "loglik": "log-likelihood",
    "n_params": "parameters",
    "delta_aic": "AIC - best",
    "delta_bic": "BIC - best",
}


class Name(str):
    """A parameter's name, which LaTeX sets as a symbol."""


class Numeral(str):
    """A number as it is printed."""


def numeral(value: float, form: str = ".6g", around: str = "{}") -> Numeral:
    """Blank for NaN."""
    return Numeral("" if math.isnan(value) else around.format(format(value, form)))


Row = Sequence[str]  # a label, and then a cell for each column; the last ones may be left out


@dataclass(frozen=True, repr=False, eq=False)
class Table:
    """It prints as text, shows as HTML in a notebook, and exports to LaTeX and to a DataFrame."""

    header: Row
    sections: Sequence[Sequence[Row]]  # a rule stands between them
    notes: Sequence[str] = ()
    title: str = ""
    _frame: pd.DataFrame | None = None

    @classmethod
    def of(cls, frame: pd.DataFrame, form: str = ".6g", *, title: str = "", notes: Sequence[str] = ()) -> Table:
        def cell(value: Any) -> str:
            if isinstance(value, int | float) and not isinstance(value, bool):
                return numeral(value, form if isinstance(value, float) else ",")
            return str(value)

        columns = [frame[name].tolist() for name in frame.columns]
        rows = [
            [Name(label), *map(cell, cells)] for label, *cells in zip(frame.index.astype(str), *columns, strict=True)
        ]
        header = [Name(_HEADINGS.get(name, name)) for name in map(str, frame.columns)]
        return cls([str(frame.index.name or ""), *header], [rows], notes, title, frame)

    def to_frame(self) -> pd.DataFrame:
        """The numbers, with all their digits."""
        assert self._frame is not None
        return self._frame.copy()

    def to_latex(self, caption: str | None = None, label: str | None = None) -> str:
        """A `tabular` for the package booktabs; with a caption or a label, inside a floating `table`."""
        lines = [rf"\begin{{tabular}}{{l{'r' * (len(self.header) - 1)}}}", r"\toprule"]
        for k, section in enumerate(self._blocks):
            lines += [r"\midrule"] * (k > 0) + [" & ".join(map(_latex, row)) + r" \\" for row in section]
        lines += [r"\bottomrule", r"\end{tabular}"]
        notes = [tex.escaped(printable(note)) for note in filter(None, (self.title, *self.notes))]
        if caption is None and label is None:
            return "\n".join([*lines, *(f"% {note}" for note in notes)]) + "\n"
        head = [r"\begin{table}[htbp]", r"\centering", rf"\caption{{{tex.escaped(printable(caption or ''))}}}"]
        head += [rf"\label{{{tex.checked_label(label)}}}"] if label else []
        foot = [rf"\par\smallskip{{\footnotesize {' '.join(notes)}\par}}"] if notes else []
        return "\n".join([*head, *lines, *foot, r"\end{table}"]) + "\n"

    def _repr_html_(self) -> str:
        def line(row: Row, tag: str) -> str:
            cells = "".join(f"<{tag}>{_escaped(cell)}</{tag}>" for cell in row[1:])
            return f"<tr><th {_LEFT}>{_escaped(row[0])}</th>{cells}</tr>"

        (header,), *sections = self._blocks
        caption = f"<caption {_LEFT}>{_escaped(self.title)}</caption>" if self.title else ""
        bodies = "".join(f"<tbody>{''.join(line(row, 'td') for row in rows)}</tbody>" for rows in sections)
        table = f'<table style="text-align:right">{caption}<thead>{line(header, "th")}</thead>{bodies}</table>'
        return _inert(table + "".join(map(_html, self.notes)))

    def __repr__(self) -> str:
        blocks = self._blocks
        widths = [max(map(len, column)) for column in zip(*(row for rows in blocks for row in rows), strict=True)]
        gap = _GAP if sum(widths) + _GAP * (len(widths) - 1) <= WIDTH else 2
        panels = []
        for columns in _panels(widths, gap):
            texts = [
                "\n".join(
                    (row[0].ljust(widths[0]) + "".join(row[j].rjust(widths[j] + gap) for j in columns)).rstrip()
                    for row in rows
                )
                for rows in blocks
            ]
            rule = "\n" + "-" * (widths[0] + sum(widths[j] + gap for j in columns)) * (len(blocks) > 2)
            panels.append((rule.rstrip() + "\n").join(texts))
        title = f"{_text(self.title)}\n" if self.title else ""
        return title + "\n\n".join([*panels, *map(_text, self.notes)])

    @property
    def _blocks(self) -> list[list[Row]]:
        """The header and the sections, with every row at full length and on one line."""
        return [
            [[*(type(cell)(printable(cell)) for cell in row), *[""] * (len(self.header) - len(row))] for row in rows]
            for rows in ([self.header], *filter(None, self.sections))
        ]


Part = Table | Mapping[str, str] | str  # a mapping holds labelled facts, and plain text is a note


class Summary(str):
    """Text that shows as itself, not in quotes, at a prompt. One that is made `of` parts has HTML for a notebook."""

    _page: str | None = None

    @classmethod
    def of(cls, *parts: Part) -> Summary:
        summary = cls("\n\n".join(map(_text, parts)))
        summary._page = _inert("".join(map(_html, parts)))
        return summary

    def _repr_html_(self) -> str | None:
        return self._page

    def __repr__(self) -> str:
        return str(self)


def printable(text: str) -> str:
    """On one line, and without the characters that would steer a terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)


def _panels(widths: list[int], gap: int) -> Iterator[list[int]]:
    """The columns that fit beside the labels, and then those that did not."""
    panel: list[int] = []
    for j in range(1, len(widths)):
        if panel and widths[0] + sum(widths[k] + gap for k in (*panel, j)) > WIDTH:
            yield panel
            panel = []
        panel.append(j)
    yield panel


def _text(part: Part) -> str:
    if isinstance(part, Table):
        return repr(part)
    if isinstance(part, str):
        return _wrapped(part, "")
    width = max(_LABEL, *(len(label) + 2 for label in part))
    return "\n".join(_wrapped(text, printable(label).ljust(width)) for label, text in part.items())


def _wrapped(text: str, label: str) -> str:
    lines = textwrap.wrap(printable(text), max(WIDTH - len(label), 40), break_long_words=False, break_on_hyphens=False)
    return (label + ("\n" + " " * len(label)).join(lines)).rstrip()


_LEFT = 'style="text-align:left"'


def _html(part: Part) -> str:
    if isinstance(part, Table):
        return part._repr_html_()
    if isinstance(part, str):
        return f"<p>{_escaped(part)}</p>"
    rows = (f"<tr><th {_LEFT}>{_escaped(a)}</th><td {_LEFT}>{_escaped(b)}</td></tr>" for a, b in part.items())
    return f"<table>{''.join(rows)}</table>"


def _escaped(text: str) -> str:
    return html.escape(printable(text))


def _inert(page: str) -> str:
    """These classes keep a notebook from reading what stands between dollar signs as mathematics."""
    return f'<div class="tex2jax_ignore mathjax_ignore">{page}</div>'


def _latex(cell: str) -> str:
    return (tex.symbol if isinstance(cell, Name) else tex.numeral if isinstance(cell, Numeral) else tex.escaped)(cell)
