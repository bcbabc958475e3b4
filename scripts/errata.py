"""Write docs/errata.md from the register of identities. `lamperti check` verifies what it says."""

from pathlib import Path

import sympy as sp

from lamperti.symbolic import latex
from lamperti.symbolic.register import PAPERS
from lamperti.symbolic.register.entry import Entry

PAGE = Path(__file__).resolve().parent.parent / "docs" / "errata.md"

_OPENING = """\
# Errata of the two papers

`scripts/errata.py` writes this page from the register of identities, and `lamperti check` verifies every line of it.
Each statement is given as printed in our copy. Our copies are scans, so some of these faults may be the scan's.
The regularity conditions, the orders of the remainders and the proofs were not examined."""


def _formula(name: str, form: sp.Expr) -> str:
    return f"{name}:\n\n```math\n{latex(form)}\n```"


def _misprint(entry: Entry) -> list[str]:
    forms = [_formula("As printed in our copy", entry.printed), _formula("Corrected", entry.verified)]
    return [f"### {entry.label}: {entry.subject}", *forms, *filter(None, [entry.remark])]


def page() -> str:
    parts = [_OPENING]
    for paper in PAPERS:
        parts += [f"## {paper.title}", paper.notation]
        parts += [part for entry in paper.entries if entry.corrected is not None for part in _misprint(entry)]
        sound = (entry for entry in paper.entries if entry.corrected is None)
        rows = [
            " | ".join(["", *(text.replace("|", r"\|") for text in (e.label, e.subject, e.remark)), ""]) for e in sound
        ]
        parts += ["### What holds", "\n".join(["| Where | What | Remark |", "|---|---|---|", *map(str.strip, rows)])]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
