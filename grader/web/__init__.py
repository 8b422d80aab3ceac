"""Everything that is seen in a browser: the report files, and the pages on which people mark."""
