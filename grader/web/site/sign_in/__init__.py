"""The ways to sign in to the site, one module for each. `SignIn` in `context.py` says what a way must define."""
