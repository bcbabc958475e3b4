"""The two errors that mean the user, not the library, made a mistake."""


class ModelError(ValueError):
    """A formula, domain, bound, parameter or option that cannot be used."""


class DataError(ValueError):
    """Observations, times or a file that cannot be used."""
