"""Starts kernels quickly, by forking a process that has already imported the libraries."""
