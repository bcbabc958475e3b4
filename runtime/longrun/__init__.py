"""Where a model lives at given parameters, and integrals in its speed measure.

`formulas` traces the model, `support` finds its interval, `axis` a coordinate that suits its units, and `mesh`
a `grid` of `panels`, which `far` continues to the very ends. `table` interpolates the stationary law, `closed`
recognises it, and `scale` gives the scale function.
"""
