"""The papers' objects as expressions to read, for a given model or for unknown functions."""
