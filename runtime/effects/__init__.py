"""What a scheme of sampling does to the three estimators of Aït-Sahalia and Mykland.

There are two routes. `series` sums the expansion in the mean interval from a generated module's tables, with the
stationary means of `means`. `finite` integrates over pairs of successive observations at the actual mean interval.
For that, `survey` lays a `mesh` over the state, `pairs` the quadrature, and `transitions` gives each pair's density:
from the model's formula where that holds, and else from the eigenfunctions of `spectrum`.
`observed` sums them, and `pseudo` finds PFML's limit. `continuous` is the limit of a continuous record.
"""
