"""The law of one step beyond its density: probabilities, quantiles and moments."""
