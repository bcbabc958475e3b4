"""What the commands do for someone at a terminal: progress bars, messages, and Ctrl-C."""

import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_DELAY, _TICK = 1.0, 0.25  # seconds before a bar shows, and between its redrawings
_showing = threading.Lock()  # work within work has no bar of its own


class NotConvergedError(Exception):
    """A command needs estimates, and the fit gave none. Its exit code is 1."""


@contextmanager
def progress(
    label: str, total: int | None = None, unit: str = "it", *, hidden: bool = False
) -> Iterator[Callable[[int], object]]:
    """Yields the function that counts work done. Without a total, only the time is shown."""
    if hidden or not sys.stderr.isatty() or _showing.locked():
        yield lambda _: None
        return
    from tqdm import tqdm

    form, done, lock = None if total else "{desc}: {elapsed}", threading.Event(), threading.Lock()
    bar = tqdm(desc=label, total=total, unit=unit, bar_format=form, delay=_DELAY, miniters=0, leave=False)
    with _showing, bar:

        def count(steps: int) -> None:
            with lock:
                bar.update(steps)

        def tick() -> None:
            while not done.wait(_TICK):
                count(0)

        clock = threading.Thread(target=tick, daemon=True)
        clock.start()
        try:
            yield count
        finally:
            done.set()
            clock.join()


def complain(message: object) -> None:
    """On one line, but for the caret that a terminal shows under a mistake in a formula."""
    from lamperti.output.layout import printable

    lines = [printable(line) for line in str(message).splitlines()]
    text = "\n".join(lines) if sys.stderr.isatty() else " ".join(s for line in lines if (s := line.strip()) != "^")
    print(f"lamperti: {text}", file=sys.stderr)


def die_on_interrupt() -> None:
    """Python would wait for compiled code to return, and an import or a callback may swallow its exception."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
