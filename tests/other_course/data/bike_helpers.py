"""Helpers for the bike lesson."""

import pandas as pd

from grader import data_file


def load_trips():
    return pd.read_csv(data_file("trips.csv"), parse_dates=["started"])


def fare(minutes):
    """One coin to unlock, and 0.15 a minute."""
    return 1 + 0.15 * minutes
