"""The law of future values: `exact` at given parameters, and `mixed` over their errors.

`exact` takes the early times by the `flow` of the quantiles, and the later ones from an `outline` of each law.

A forecast is a table with a row for each time, and columns for the mean, the standard deviation and the quantiles.
"""
