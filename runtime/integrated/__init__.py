"""The density of a step whose duration is unknown: (4.13) of Aït-Sahalia and Mykland, for the IOML estimator.

Here a step's `dt` is the mean of its interval. `terms` takes the series apart. For the exponential law `bessel`
averages it in closed form, and `exponential` is the exact density. For other laws `rules` places the intervals,
`series` averages the series over them with the kernel in `mixing`, and `averaged` does so for any other formula.
`solved` is the exact average where no formula is known.
"""
