"""Confines a process on Linux, in layers that each work without the others. See docs/security.md."""
