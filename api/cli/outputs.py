"""The files that commands write: checked before the work starts, and written whole."""

from __future__ import annotations

import io
import os
import signal
from argparse import ArgumentParser, Namespace, _ActionsContainer
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

from lamperti.cli.options import add_json
from lamperti.cli.terminal import die_on_interrupt, progress
from lamperti.output.plain import as_json
from lamperti.runtime.errors import DataError

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

_PICTURES = (".pdf", ".png", ".svg", ".eps", ".jpg", ".jpeg", ".tif", ".tiff")


def add_plot(parser: _ActionsContainer, what: str) -> None:
    parser.add_argument("--plot", metavar="FILE", help=f"draw {what} in this .pdf, .png or .svg file")


def add_frame_outputs(parser: ArgumentParser, figure: str) -> None:
    """For a command whose result is one DataFrame."""
    group = parser.add_argument_group("the output")
    group.add_argument("-o", "--output", metavar="FILE", help="also write the whole table to this CSV file")
    add_plot(group, figure)
    form = group.add_mutually_exclusive_group()
    add_json(form)
    form.add_argument("--latex", action="store_true", help="print a LaTeX table")


def give_frame(
    options: Namespace, frame: pd.DataFrame, title: str, draw: Callable[[], Figure], shown: list[str] | None = None
) -> None:
    """The JSON has a list for each column. The text has only the columns `shown`."""
    from lamperti.output.layout import Table

    if options.json:
        flat = frame.reset_index(allow_duplicates=True)
        text = as_json({name: (c if c.dtype.kind in "biuf" else c.astype(str)).tolist() for name, c in flat.items()})
    else:
        table = Table.of(frame if shown is None else frame[shown], title=title)
        text = table.to_latex().rstrip() if options.latex else repr(table)
    try:
        if options.output:
            write_frame(options.output, frame)
        if options.plot:
            write_figure(options.plot, draw)
    finally:  # the files come first, since the reader of a pipe may go
        print(text, flush=True)


def require_outputs(options: Namespace, *outputs: tuple[str | None, str]) -> None:
    """These files, each with the ending that it must have, and that of --plot: none may be an input, or another."""
    from lamperti.output.writing import require_writable

    files = getattr(options, "file", None) or []
    taken = [*([files] if isinstance(files, str) else files), *getattr(options, "model", [])]
    taken += filter(None, [getattr(options, "first", None)])
    taken = ["/dev/stdin" if name == "-" else name for name in taken]
    taken = [name for name in taken if os.path.exists(os.path.expanduser(name))]
    plot = getattr(options, "plot", None)
    for name, endings in [*((name, (ending,)) for name, ending in outputs), (plot, _PICTURES)]:
        if name is not None:
            require_writable(name, taken)
            if not name.lower().endswith(endings):
                raise DataError(f"cannot write {name}: end its name with {' or '.join(endings)}")
            taken.append(name)
    if plot is not None:
        try:
            import matplotlib
        except ImportError:
            raise DataError('--plot needs matplotlib; install it with: pip install "lamperti[plot]"') from None
        matplotlib.use("agg")  # no window is wanted, and there may be no display


def write_output(name: str, content: bytes | Iterable[bytes]) -> None:
    """Ctrl-C is an exception meanwhile, so that no draft is left behind."""
    from lamperti.output.writing import write_file

    deadly = signal.getsignal(signal.SIGINT) is signal.SIG_DFL
    if deadly:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        write_file(name, content)
    finally:
        if deadly:
            die_on_interrupt()


def write_frame(name: str, frame: pd.DataFrame) -> None:
    """As CSV. Text that a spreadsheet would take for a formula gets an apostrophe before it."""

    def inert(cell: Any) -> Any:
        return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell

    flat = frame.reset_index(allow_duplicates=True).rename(columns=inert)
    flat = flat.apply(lambda column: column.map(inert) if column.dtype.kind == "O" else column)
    write_output(name, flat.to_csv(index=False, lineterminator="\n").encode(errors="replace"))


def write_figure(name: str, draw: Callable[[], Figure]) -> None:
    from matplotlib import pyplot

    picture = io.BytesIO()
    with progress("drawing"):
        figure = draw()
        figure.savefig(picture, format=name.rpartition(".")[2].lower(), dpi=200)
    pyplot.close(figure)
    write_output(name, picture.getvalue())
