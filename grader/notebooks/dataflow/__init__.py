"""Works out from a notebook's text which variables each statement reads and sets."""
