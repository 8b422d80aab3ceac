"""What the commands print, for a terminal or for a CI log."""
