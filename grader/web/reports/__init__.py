"""From results to pages, tables and what CI reads."""
