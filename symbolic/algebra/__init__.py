"""Fast, bounded algebra that knows nothing of diffusions: rational functions, power series, antiderivatives."""
