"""What a figure shows to a reader, whichever library drew it, and when two figures show the same."""
