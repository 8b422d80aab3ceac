"""Works out at build time what each test needs, so that it can run outside the student's kernel."""
