"""Users' text, parameters' names and numbers in LaTeX. Nothing that a user wrote becomes a command."""

import re
import unicodedata

from lamperti.runtime.errors import ModelError

_GREEK = dict(
    zip(
        "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΥΦΨΩ",
        re.findall(
            r"\w+",
            "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon phi "
            "chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega",
        ),
        strict=True,
    )
)
_ESCAPES = str.maketrans(
    {
        **{mark: f"\\{mark}" for mark in "#$%&_{}"},
        **{mark: f"{{{mark}}}" for mark in "[]*"},  # after \\ they would be read as its arguments
        **{mark: f"${mark}$" for mark in "<>|"},
        **{letter: f"$\\{name}$" for letter, name in _GREEK.items()},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "−": "$-$",
    }
)


def escaped(text: str) -> str:
    return unicodedata.normalize("NFKC", text).translate(_ESCAPES)


def checked_label(label: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_:.-]+", label):
        raise ModelError(f"the label {label!r} may hold only letters, digits and _ : . -, as in tab:rates")
    return label


def symbol(name: str) -> str:
    """kappa, a1 and beta_up as mathematics; a name that is no letter with a subscript, as text."""
    if parts := re.fullmatch(r"([^\W\d_]+)(?:_?([0-9]+)|_([A-Za-z0-9]+))?", name):
        base, mark = str(_GREEK.get(parts[1], parts[1])), parts[2] or parts[3]
        if base in _GREEK.values() or (len(base) == 1 and base.isascii()):
            mark = mark and (rf"\mathrm{{{mark}}}" if len(mark) > 1 and not mark.isdigit() else mark)
            return "$" + "\\" * (len(base) > 1) + base + (f"_{{{mark}}}$" if mark else "$")
    return escaped(name)


def numeral(text: str) -> str:
    """A number as Python prints it, perhaps in brackets."""
    text = re.sub(r"e\+?(-?)0*(\d+)", r" \\times 10^{\1\2}", text).replace("inf", r"\infty").replace(",", "{,}")
    return f"${text}$" if text else ""
