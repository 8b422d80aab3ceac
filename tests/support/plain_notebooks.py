"""Writes exercises as an instructor without an autograder does: a handout with empty cells, and a solution."""

from grader.course.build.builder import save as save_stub
from grader.course.folder import Course
from grader.course.importing.plain.importer import import_plain
from grader.grading.submission_grader import SubmissionGrader
from grader.notebooks.reading import read_notebook
from tests.support.imported_notebooks import as_bytes, cell, save, text

PLANTS = """plot,bed,height,leaves
1,north,12.5,7
2,north,15.25,9
3,south,31.0,14
4,south,,11
5,east,22.75,10
6,east,19.5,13
7,south,48.5,21
8,north,11.0,4
"""
OPENING = [text("# Plants"), cell("import pandas as pd\nplants = pd.read_csv('plants.csv')")]


def notebook(tasks, **answers):
    """`tasks` has a prompt and the solution's code by name. An answer is one cell's code, or a list of cells."""
    cells = list(OPENING)
    for number, (name, (prompt, _)) in enumerate(tasks.items(), 1):
        given = answers.get(name, "")
        cells += [text(f"**{number}.** {prompt}"), *([cell(given)] if isinstance(given, str) else given)]
    return cells


def solved(tasks, **answers):
    return notebook(tasks, **{name: code for name, (_, code) in tasks.items()} | answers)


def save_pair(folder, solution, handout, files=None):
    """Returns the paths of the solution and the handout."""
    files = {"plants.csv": PLANTS} if files is None else files
    return save(folder / "lab_solution.ipynb", solution, files), save(folder / "lab.ipynb", handout)


class PlainExercise:
    """A pair that has been imported and built, in this process."""

    def __init__(self, folder, runner, tasks, files=None):
        self.tasks = tasks
        self.imported = import_plain(*save_pair(folder, solved(tasks), notebook(tasks), files), folder / "course")
        assert not self.imported.built.problems
        self.course = Course.open(folder / "course")
        save_stub(self.course, self.imported.built)
        self.grader = SubmissionGrader(runner, self.imported.built.bundle)

    def grade(self, cells):
        return self.grader.grade(read_notebook(as_bytes(cells)).cells).result.questions

    def marks(self, cells):
        """Returns the list of marks for each task, by the task's name."""
        marks, numbered = self.grade(cells), enumerate(self.tasks, 1)
        return {name: [each for each in marks if each.id.split("_")[1] == str(number)] for number, name in numbered}

    def verdicts(self, cells):
        return {name: " ".join(mark.verdict for mark in marks) for name, marks in self.marks(cells).items()}
