"""Confines a process on Linux, in layers that each work without the others. See docs/reference/security.md."""
