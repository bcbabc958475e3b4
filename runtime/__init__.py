"""Compiles, caches, evaluates and maximises the formulas of generated modules. Never imports sympy."""
