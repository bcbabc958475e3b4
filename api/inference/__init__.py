"""What follows from a fit: intervals, tests, standard errors and comparisons."""
