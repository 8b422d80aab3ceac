"""A notebook in, observations out: starting, confining and driving kernels."""
