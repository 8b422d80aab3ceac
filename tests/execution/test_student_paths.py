"""Paths and set-up code from Colab, Kaggle, Drive and students' own computers."""

import pytest

from tests.support.notebooks import NotebookCode, built_course, write_course

SOLUTION = """
# %%
exercise(data=["trips.csv"])
# %%
import os, sys
import numpy as np
import pandas as pd
# %%
### BEGIN SOLUTION
total = int(pd.read_csv(data_file("trips.csv"))["km"].sum())
### END SOLUTION
ask("total")
"""
DRIVE = "/content/drive/MyDrive/Stats 1/"
WITHOUT_NOTE = [
    "%cd data\nt = pd.read_csv('trips.csv')",
    f"t = pd.read_csv('{DRIVE}trips.csv' if 'google.colab' in sys.modules else 'data/trips.csv')",
    "pd.read_csv('data/trips.csv').to_csv('data/clean.csv')\nt = pd.read_csv('data/clean.csv')",
    "pd.read_csv('trips.csv').to_csv('../data/clean.csv')\nt = pd.read_csv('../data/clean.csv')",
    "pd.read_csv('trips.csv').head(1).to_csv('data/trips.csv')\nt = pd.read_csv('data/trips.csv') * 4",
]
WITH_NOTE = [
    f"%cd '{DRIVE}'\nt = pd.read_csv('trips.csv')",
    f"os.chdir('{DRIVE}')\nt = pd.read_csv('data/trips.csv')",
    "os.chdir('My things')\nt = pd.read_csv('./trips.csv')",
    f"try:\n    from google.colab import drive\n    drive.mount('/content/drive')\n    folder = '{DRIVE}'\n"
    "except ImportError:\n    folder = 'data/'\nt = pd.read_csv(folder + 'trips.csv')",
    f"import google.colab\nos.listdir('{DRIVE}')\nos.makedirs('{DRIVE}out')\nt = pd.read_csv('{DRIVE}Trips.csv')\n"
    f"t.to_csv('{DRIVE}out/t.csv')\ngoogle.colab.files.download('t.csv')",
    r"t = pd.read_csv(r'..\data\trips.csv')",
    r"t = pd.read_csv(open(r'C:\Users\me\trips.csv'))",
    "t = pd.read_csv('../input/course/trips.csv')",
    "t = pd.read_csv('~/Downloads/trips.csv')",
    "t = pd.read_csv('/srv/class/trips.csv')",
    "t = pd.read_csv('trips (1).csv')",
    "t = pd.read_csv('datasets/trips.csv')",
    "t = pd.read_csv('https:///stats/trips.csv?raw=true')",
    "from pathlib import Path\np = Path('/kaggle/input/c') / 'trips.csv'\n"
    "assert p.exists() and p.read_text()\nt = pd.read_csv(p)",
    "t = {'km': np.loadtxt('/Users/me/trips.csv', skiprows=1)}",
    "import polars as pl\nt = pl.read_csv('/Users/me/trips.csv')",
    "from google.colab import files\nimport io\nsent = files.upload()\nt = pd.read_csv(io.BytesIO(sent['trips.csv']))",
]


@pytest.fixture(scope="module")
def root(tmp_path_factory, runner):
    root = write_course(tmp_path_factory.mktemp("course"))
    (root / "data" / "trips.csv").write_text("km\n3\n9\n")
    built_course(root, runner, trips=SOLUTION)
    return root


@pytest.mark.parametrize("code", WITHOUT_NOTE + WITH_NOTE)
def test_a_habit_costs_no_mark(root, grade, code):
    result = grade(NotebookCode("trips", root).answer(total=f"{code}\ntotal = int(t['km'].sum())"))
    assert (result.score, bool(result.notes)) == (1, code in WITH_NOTE), result
    assert (root / "data" / "trips.csv").read_text() == "km\n3\n9\n"


def test_a_students_own_files_are_there_and_give_way_to_the_courses(root, grader_for):
    work = NotebookCode("trips", root).answer(total="import mine\ntotal = mine.total(pd.read_csv('trips.csv'))")
    own = {"mine.py": b"total = lambda t: t.km.sum() * int(open('more/one.txt').read())", "more/one.txt": b"1"}
    result = (
        grader_for("trips", root)
        .grade(work.cells(), own | {"trips.csv": b"km\n1", "data/trips.csv": b"km\n3\n9\n"})
        .result
    )
    assert result.score == 1
    assert [each[:16] for each in result.notes] == ["Your `trips.csv`"]


@pytest.mark.parametrize(
    ("code", "snag"),
    [
        ("total = int(open('other.csv').read())", "a path"),
        ("from absent import total", "a missing package"),
        ("while True: pass\ntotal = 12", "a time limit"),
    ],
)
def test_marks_lost_to_circumstance_are_flagged(root, grade, code, snag):
    assert grade(NotebookCode("trips", root).answer(total=code), cell_seconds=0.5).snags == (snag,)
    assert grade(NotebookCode("trips", root).solved().insert(code), cell_seconds=0.5).snags == ()
