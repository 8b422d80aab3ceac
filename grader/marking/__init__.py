"""Pure functions from a key and observations to verdicts. Nothing here runs or reads anything."""
