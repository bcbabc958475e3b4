"""What checking the register found, as text and as plain values."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, overload

import sympy as sp

from lamperti.symbolic.equality.comparison import NUMERICAL, Comparison, tidy
from lamperti.symbolic.printing import plain_text
from lamperti.symbolic.register.entry import Entry, Paper


@dataclass(frozen=True, repr=False)
class Finding:
    paper: Paper
    entry: Entry
    as_printed: Comparison | None
    as_corrected: Comparison | None
    on_model: bool
    skipped: str = ""  # why it could not be checked on the model

    @property
    def recorded(self) -> str:
        return "holds" if self.entry.corrected is None else "misprint"

    @property
    def verdict(self) -> str:
        """One of "holds", "misprint" and "skipped", or "fails" if neither form is right."""
        if self.as_printed is None:
            return "skipped"
        return "holds" if self.as_printed else "misprint" if self.as_corrected else "fails"

    @property
    def as_recorded(self) -> bool:
        """A misprint may happen not to show on a given model, but its correction must hold there."""
        if self.as_printed is None:
            return self.on_model
        if self.as_corrected is None:
            return bool(self.as_printed)
        return bool(self.as_corrected) and (self.on_model or not self.as_printed)

    @property
    def method(self) -> str | None:
        """How the form that should hold was checked."""
        check = self.as_printed if self.as_corrected is None else self.as_corrected
        return None if check is None else check.method

    @property
    def residual(self) -> sp.Expr | None:
        """The printed form less the right one, in the statement's notation."""
        if self.verdict != "misprint":
            return self.as_printed.residual if self.as_printed is not None and self.verdict == "fails" else None
        printed, corrected = self.entry.printed, self.entry.verified
        if isinstance(printed, sp.Eq):
            return printed.lhs - printed.rhs - corrected.lhs + corrected.rhs
        return (printed - corrected).applyfunc(tidy) if printed.is_Matrix else tidy(printed - corrected)

    def to_dict(self) -> dict[str, Any]:
        entry = self.entry
        forms = {"printed": entry.printed, "corrected": entry.corrected, "residual": self.residual}
        return {
            "paper": self.paper.key,
            "label": entry.label,
            "subject": entry.subject,
            **{name: getattr(self, name) for name in ("verdict", "recorded", "as_recorded", "method")},
            **{name: None if form is None else plain_text(form) for name, form in forms.items()},
            "remark": self.skipped or entry.remark,
        }

    def __repr__(self) -> str:
        notes = {
            "numerically": self.method == NUMERICAL,
            "a misprint that does not show on this model": self.as_recorded
            and (self.verdict, self.recorded) == ("holds", "misprint"),
            f"NOT AS RECORDED: {self.recorded}": not self.as_recorded,
        }
        said = "".join(f" [{note}]" for note, applies in notes.items() if applies)
        lines = [f"{self.verdict:<9}{self.entry.label}: {self.entry.subject}{said}"]
        if self.residual is not None:
            record = self.to_dict()
            lines += [
                f"{'':<11}{name:<10}{record[name]}" for name in ("printed", "corrected", "residual") if record[name]
            ]
        return "\n".join(lines)


@dataclass(frozen=True, repr=False)
class Report(Sequence[Finding]):
    """It is true if every verdict is as recorded."""

    findings: tuple[Finding, ...]

    @overload
    def __getitem__(self, index: int) -> Finding: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Finding]: ...
    def __getitem__(self, index: int | slice) -> Any:
        return self.findings[index]

    def __len__(self) -> int:
        return len(self.findings)

    def __bool__(self) -> bool:
        return all(finding.as_recorded for finding in self.findings)

    def to_dict(self) -> dict[str, Any]:
        counts = Counter(finding.verdict for finding in self.findings)
        return {"ok": bool(self), "counts": dict(counts), "entries": [finding.to_dict() for finding in self.findings]}

    def _lines(self) -> Iterator[str]:
        for title in dict.fromkeys(finding.paper.title for finding in self.findings):
            own = [finding for finding in self.findings if finding.paper.title == title]
            yield f"{title}, as printed in our copy\n"
            yield from (repr(finding) for finding in own if not finding.skipped)
            for reason, count in Counter(finding.skipped for finding in own if finding.skipped).items():
                yield f"skipped  {count} of its entries: {reason}"
            yield ""
        counts = ", ".join(f"{verdict} {count}" for verdict, count in Counter(f.verdict for f in self.findings).items())
        wrong = sum(not finding.as_recorded for finding in self.findings)
        yield f"{counts}. " + (f"NOT as recorded: {wrong}." if wrong else "Every verdict is as recorded.")

    def __repr__(self) -> str:
        return "\n".join(self._lines())
