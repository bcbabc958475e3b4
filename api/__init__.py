"""Likelihood inference for scalar diffusions, derived from the drift and diffusion formulas."""
