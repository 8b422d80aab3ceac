"""From a key and observations to verdicts. Nothing here starts a kernel or reads a file."""
