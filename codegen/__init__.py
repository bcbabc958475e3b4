"""Expressions in, the text of a module out."""
