"""The pages on which people mark."""
