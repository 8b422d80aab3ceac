"""The copying report: evidence for a person, and nothing more."""

import random

import pytest
from bs4 import BeautifulSoup
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.common.base import Cell
from grader.common.results import Mark, Result
from grader.gradebook.similarity.pairs import ClassComparison
from grader.gradebook.similarity.phrases import phrases_in
from tests.support.disguised_copies import disguised
from tests.support.imported_notebooks import cell, text
from tests.support.lms_downloads import rows_in
from tests.support.marking_team import work
from tests.support.notebooks import ACCURACY, ERRORS, NotebookCode, built_course, by_student, grader

QUIZ = """
# %%
def summary(values):
    ### BEGIN SOLUTION
    return max(values) - min(values)
    ### END SOLUTION
ask("summary", cases=[([1, 5, 2],), ([4, 4, 9, 0],)])
# %% [markdown]
# Say what the range tells you about the spread of the values in a sample.
# ### BEGIN SOLUTION
# How far apart the extremes are.
# ### END SOLUTION
# %%
ask("why", kind="written")
"""
PROSE = (
    "It looks at only two of the numbers, so one wild reading from a broken sensor can make a calm week seem stormy."
)
ODD_LINES = """\
zq = [v * 7 % 13 for v in range(41)]
wobble = sum(zq[::3]) - 17
if wobble % 5 == 2:
    wobble += len(zq) // 9
kk = {i: i ** 2 - 3 for i in zq}
tmp9 = max(kk.values()) / 19.5
flag = tmp9 > 3.3 and wobble != 88
junk = sorted(kk, reverse=True)[2:6]
acc = 0
for j in junk:
    acc = acc * 31 + j
final = round(acc / (wobble + 0.25), 4)"""


def program(seed):
    """A right answer with some arithmetic of its own."""
    chance = random.Random(seed)

    def term(depth):
        if not depth:
            return chance.choice(["top", "each", "len(values)", "values[0]", str(chance.randrange(9))])
        return chance.choice(["({} + {})", "({} - {})", "({} * {})", "max({}, {})"]).format(
            term(depth - 1), term(depth - 1)
        )

    steps = "".join(f"        spare = {term(2)}\n" for _ in range(5))
    return f"def summary(values):\n    top = max(values)\n    for each in values:\n{steps}    return top - min(values)"


def compared(notebooks, results=None):
    cells = [[Cell("code", each) if isinstance(each, str) else each for each in one] for one in notebooks]
    return ClassComparison(results or [Result()] * len(cells), cells.__getitem__, [], [])


def pairs_among(notebooks, results=None):
    return {each.pair: each.evidence for each in compared(notebooks, results).listed_pairs()}


@pytest.fixture(scope="module")
def graded(tmp_path_factory, runner):
    root = tmp_path_factory.mktemp("similar")
    built_course(root, runner, quiz=QUIZ)
    answers = {f"s{number}": (program(number), "The spread.") for number in range(8)}
    answers["=copier"] = (disguised(program(0), random.Random(0), ["summary"]) + "\n'<script>'", "The spread.")
    answers["teammate"] = answers["s1"]
    answers["s2"], answers["s3"] = (program(2), PROSE), (program(3), f"Well.\n\n{PROSE.upper()}")
    for name, (code, why) in answers.items():
        NotebookCode("quiz", root).answer(summary=code, why=why).save(root / "in" / name / "hw.ipynb")
    (root / "groups.csv").write_text("group,name\nA,s1\nA,teammate\n")
    (root / "said").write_text(grader("grade", "in", "--groups", "groups.csv", cwd=root).said, "utf-8")
    return root


@pytest.mark.slow
def test_a_disguised_copy_and_shared_prose_are_listed_and_teammates_are_not(graded):
    header, *rows = rows_in(graded / "grades" / "similar.csv")
    assert header == ["exercise", "student", "other", "score", "evidence"]
    assert [row[:3] for row in rows] == [["quiz", "'=copier", "s0"], ["quiz", "s2", "s3"]]
    assert [row[4] for row in rows] == ["100% of their unusual code in common", "about 23 words in common"]
    assert "worth a look: 2" in (graded / "said").read_text("utf-8")


def test_it_changes_no_mark_and_reaches_no_student(graded):
    results = by_student(graded / "grades")
    assert {each["score"] for each in results.values()} == {1}
    assert not results["s0"]["notes"]
    page = (graded / "grades" / results["s0"]["page"]).read_text("utf-8")
    assert not [word for word in ("copier", "similar", "alike") if word in page]


def test_the_page_has_the_two_side_by_side_with_what_they_share_marked(graded, page):
    page.goto((graded / "grades" / "report.html").as_uri())
    page.click("a:text('alike (2)')")
    left, right = (page.locator("details[open] .source").nth(at) for at in (0, 1))
    assert (
        left.bounding_box()["y"] == right.bounding_box()["y"] and left.bounding_box()["x"] < right.bounding_box()["x"]
    )
    marked = "".join(right.locator("mark").all_inner_texts())
    assert marked.count("spare =") == 5 and "def " not in marked
    assert "<script>" in left.inner_text() and not page.locator("script").count()
    assert "Say what the range" not in page.inner_text("main")


@pytest.mark.slow
def test_a_deleted_report_is_written_again_and_follows_the_class(graded, tmp_path):
    out = ("--out", tmp_path / "out")
    grader("grade", "in/s0", "in/s4", *out, cwd=graded)
    assert len(rows_in(tmp_path / "out" / "similar.csv")) == 1
    grader("grade", "in/s4", "in/=copier", *out, cwd=graded)
    (tmp_path / "out" / "similar.csv").unlink()
    grader("grade", "in/s0", "in/s4", *out, cwd=graded)
    assert len(rows_in(tmp_path / "out" / "similar.csv")) == 2


@pytest.mark.slow
def test_short_answers_list_nobody_and_say_so(tmp_path):
    for name in ("ada", "bob", "cam"):
        NotebookCode(ACCURACY).solved().save(tmp_path / "in" / name / "hw.ipynb")
    assert "too short" in grader("grade", "in", cwd=tmp_path).said
    assert len(rows_in(tmp_path / "grades" / "similar.csv")) == 1
    assert "too short" in (tmp_path / "grades" / "similar.html").read_text("utf-8")


@settings(max_examples=40)
@given(st.integers(0, 10**6), st.integers(3, 30))
def test_no_disguise_hides_a_copy_and_independent_work_is_not_listed(seed, size):
    notebooks = [[program(f"{seed} {number} {cell}") for cell in range(2)] for number in range(size)]
    copy = [disguised(each, random.Random(seed)) for each in reversed(notebooks[1])]
    assert list(pairs_among([*notebooks, copy])) == [(1, size)]


def test_three_identical_notebooks_are_three_pairs_and_twenty_are_what_many_wrote():
    assert list(pairs_among([[program(0), program(1)]] * 3)) == [(0, 1), (0, 2), (1, 2)]
    assert not pairs_among([[program(0), program(1)]] * 20)


@pytest.mark.parametrize(("copiers", "size"), [(3, 12), (4, 20), (5, 8), (5, 20), (12, 20), (7, 100), (30, 100)])
def test_any_number_of_copiers_are_one_group_without_those_who_share_a_line_by_chance(copiers, size):
    notebooks = [[program(number)] for number in range(size)]
    for number in range(copiers):
        lines = ODD_LINES.replace("19.5", "19") if number == 1 else disguised(ODD_LINES, random.Random(number))
        notebooks[number] += [lines, Cell("markdown", PROSE)]
    notebooks[-1].append(ODD_LINES.partition("\n")[0])
    assert [each.members for each in compared(notebooks).groups] == [tuple(range(copiers))]
    assert {student for pair in pairs_among(notebooks) for student in pair} == set(range(copiers))


def test_two_groups_are_told_apart_and_a_templates_docstring_makes_none():
    notebooks = [[program(number), *([f"'''{PROSE}'''"] if number % 3 else [])] for number in range(30)]
    assert not pairs_among(notebooks)
    for shared, members in ((ODD_LINES, range(6)), (program("a") + "\n" + program("b"), range(5, 12))):
        for number in members:
            notebooks[number].append(shared)
    assert sorted(each.members for each in compared(notebooks).groups) == [tuple(range(6)), tuple(range(5, 12))]


@pytest.mark.slow
def test_a_group_is_one_entry_on_the_page_and_its_pairs_are_rows_of_the_sheet(day):
    shared = [cell(ODD_LINES), text(PROSE)]
    day.grade(files={f"subs/s{n:02}/hw.ipynb": work(f"Mine is {n}.", below=shared * (n < 5)) for n in range(20)})
    header, *rows = rows_in(day.out / "similar.csv")
    assert header == ["exercise", "student", "other", "score", "evidence"] and len(rows) == 10
    assert {name for row in rows for name in row[1:3]} == {f"s{n:02}" for n in range(5)}
    (entry,) = BeautifulSoup((day.out / "similar.html").read_bytes(), "html.parser").select("details")
    assert "s03 and s04: a group of 5 with a passage of unusual code and about 23 words" in entry.summary.text
    assert "wobble" in "".join(each.text for each in entry.select("mark"))


def test_a_long_copied_part_shows_among_work_of_their_own():
    notebooks = [[program(f"{number} {cell}") for cell in range(8)] for number in range(40)]
    notebooks[7][:3] = notebooks[3][:3]
    assert list(pairs_among(notebooks)) == [(3, 7)]


def test_a_lesson_that_was_reworded_after_it_went_out_is_nobodys_prose():
    lesson = NotebookCode(ERRORS).cells()[0]
    notebooks = [[Cell("markdown", f"{lesson.source}\n{PROSE}")]] * 2
    assert not ClassComparison([Result()] * 2, notebooks.__getitem__, [lesson], [lesson]).likenesses
    assert ClassComparison([Result()] * 2, notebooks.__getitem__, [lesson], []).likenesses


def test_odd_wrong_values_add_up_and_named_slips_do_not():
    def results(mistake, *values):
        marks = tuple(Mark(f"q{at}", "wrong", 0, 1, mistake, answer=each) for at, each in enumerate(values))
        return [Result(questions=marks), Result(), Result(questions=marks)]

    assert not pairs_among([[]] * 3, results(None, "0.4173"))
    assert not pairs_among([[]] * 3, results("transposed", "0.4173", "81.25", "3.917"))
    assert not pairs_among([[]] * 3, results(None, "0.5", "10", "2"))
    assert list(pairs_among([[]] * 3, results(None, "0.4173", "81.25", "3.917"))) == [(0, 2)]


@given(st.sampled_from(["code", "markdown"]), st.text() | st.text("ab=(), \n#'\"1:\\"))
def test_a_phrase_lies_inside_its_cell(kind, typed):
    source = f"{NotebookCode(ERRORS).cells()[4].source}\n# one two three four five\n{typed}"
    phrases = list(phrases_in(Cell(kind, source), ()))
    assert phrases
    assert all(1 <= line <= source.count("\n") + source.count("\r") + 1 for each in phrases for line in each.lines)
