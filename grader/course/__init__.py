"""From solution notebooks to stubs, keys and releases."""
