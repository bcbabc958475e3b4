"""The way into the limit theory from a generated module."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from lamperti.runtime.compiled import Compiled
from lamperti.runtime.errors import ModelError

if TYPE_CHECKING:
    from lamperti.runtime.limits.analysis import Analysis


def analyse(namespace: dict[str, Any], params: Any) -> Analysis:
    from lamperti.runtime.limits.analysis import Analysis  # here, so that importing a module stays quick

    names = namespace["PARAMETERS"]
    try:
        theta = [float(value) for value in ([params[name] for name in names] if hasattr(params, "keys") else params)]
        valid = len(params) == len(names)
    except (KeyError, TypeError, ValueError):
        valid = False
    if not valid:
        raise ModelError(f"params must hold {len(names)} numbers, for {', '.join(names)}, in that order or by name")
    if "_compiled" not in namespace:
        namespace["_compiled"] = Compiled(namespace)
    return Analysis(namespace["_compiled"], theta)
