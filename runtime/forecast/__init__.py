"""The law of future values: `exact` at given parameters, and `mixed` over their errors.

A forecast is a table with a row for each time, and columns for the mean, the standard deviation and the quantiles.
"""
