"""Whether the data are as a fit says."""
