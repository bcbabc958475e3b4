"""Finds the maximum: sizes, starting values, Newton's method and identification."""
