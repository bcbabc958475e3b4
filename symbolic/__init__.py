"""The mathematics, in sympy: formulas in, densities as shared subexpressions out."""
