"""Results as the values that strict JSON has."""

import json
import math
from typing import Any


def plain(value: Any) -> Any:
    """NaN becomes None, and an infinity the text "inf" or "-inf". A DataFrame becomes a mapping of its columns."""
    if hasattr(value, "items"):
        return {str(key): plain(item) for key, item in value.items()}
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, tuple | list):
        return [plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value


def as_json(value: Any) -> str:
    return json.dumps(plain(value), indent=2, allow_nan=False)
