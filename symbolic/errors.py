"""The one error of this layer."""

from lamperti import ModelError


class FormulaError(ModelError):
    """A mistake in a formula, or a derivation that cannot be done. Its text says what to change."""
