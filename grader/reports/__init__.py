"""From results to pages, tables and the formats of other platforms."""
