"""The user's mistakes in a formula. The public interface passes them on as ModelError."""


class FormulaError(ValueError):
    """A formula that cannot be read or derived."""
