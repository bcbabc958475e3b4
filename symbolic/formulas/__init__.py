"""Reads a model's two formulas, and finds its parameters and its domain."""
