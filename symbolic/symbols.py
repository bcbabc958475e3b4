"""The symbols that mean the same in every derivation."""

import sympy as sp

X = sp.Symbol("x")  # the state
Z = sp.Symbol("z")  # the state, in a coordinate that maps the domain onto the line

# A step goes from x0 to x1 as s goes from 0 to 1. Its length is dt in a generated module, and t on the workbench.
X0, X1, DT, S = STEP = sp.symbols("x0 x1 dt s")
T = sp.Symbol("t")

EPSILON, DELTA = sp.symbols("epsilon Delta_0")  # a random interval is epsilon times Delta_0
