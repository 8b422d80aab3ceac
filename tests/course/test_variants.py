"""Each student's own data: the same in their Jupyter, in `grader check` and at grading."""

import itertools
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader.cli.platforms.gradescope import grade_submission, prepare
from grader.common.student_ids import variant_for
from grader.course.build.builder import build
from grader.course.folder import Course
from grader.student import practice_key
from grader.values.conversion import restore
from tests.support.lms_downloads import rows_in
from tests.support.notebooks import (
    NotebookCode,
    built_course,
    by_student,
    everything_in,
    grader,
    line_of,
    marks_of,
    not_correct,
    shown_in_jupyter,
    write_course,
)

pytestmark = pytest.mark.slow

QUIZ = """
# %%
from grader.author import test
exercise(data=["sizes.csv"], givens=["sizes", "fee"], variants=4, mode="practice")
# %%
import pandas as pd
sizes = pd.read_csv(data_file("sizes.csv"))["size"]
fee = [2.5, 4.0]
# %%
@redraw
def others(rng):
    table = pd.DataFrame({"size": rng.integers(100, 999, len(sizes))})
    return {"sizes.csv": table, "fee": [rng.integers(11, 99) / 8, 4.0]}
# %%
### BEGIN SOLUTION
total = sum(sizes)
### END SOLUTION
ask("total", mistakes=[Mistake("last-left-out", sum(sizes[:-1]), "Take them all.")])
# %%
### BEGIN SOLUTION
mean = total / len(sizes)
### END SOLUTION
ask("mean", kind="formula")
# %%
### BEGIN SOLUTION
bill = max(sizes) * fee[0]
### END SOLUTION
ask("bill", kind="formula")
# %%
def charged(size):
    ### BEGIN SOLUTION
    return size * fee[0]
    ### END SOLUTION
# %%
@test("charged", hidden=True)
def follows_the_fee():
    assert charged(sizes[0]) == sizes[0] * fee[0]
"""
# An id for each variant.
IDS = [next(f"s{n}" for n in itertools.count(100) if variant_for(f"s{n}", 4) == each) for each in (1, 2, 3, 4)]


def with_data(root, rows=6):
    (root / "data").mkdir(parents=True)
    (root / "data" / "sizes.csv").write_text("size\n" + "".join(f"{100 + at * 37 % 800}\n" for at in range(rows)))
    return root


@pytest.fixture(scope="module")
def course(tmp_path_factory, runner):
    root = with_data(tmp_path_factory.mktemp("variants"))
    exam = QUIZ.replace(', mode="practice"', "")
    assert built_course(root, runner, quiz=QUIZ, exam=exam) == []
    return root


@pytest.fixture(scope="module")
def totals(course, grader_for):
    """By variant, with the original's first."""
    return [restore(grader_for("quiz", course).of_variant(each).bundle.key.questions[0].right) for each in range(5)]


def cards_of(work, folder):
    shown = shown_in_jupyter(work, folder)
    return {source: " ".join(each["text/plain"] for each in outputs if each) for source, outputs in shown.items()}


@given(st.text(min_size=1).filter(str.strip), st.integers(2, 60))
def test_an_id_has_one_variant_however_it_is_typed_and_more_variants_move_it_only_to_a_new_one(text, count):
    text = f"ab{text.replace('@', '')}12"
    assert variant_for(f" A B{text[2:-2]}1\N{NO-BREAK SPACE}2\t", count) == variant_for(text, count)
    assert 1 <= variant_for(text, count) <= count
    assert variant_for(text, count + 1) in (variant_for(text, count), count + 1)


def test_ids_keep_the_variants_that_stubs_have_given_out():
    assert [variant_for(each, 30) for each in ("ada", "s1234567", "0042", "42", "王小明", " ")] == [7, 5, 2, 2, 14, 0]


def test_the_stub_has_one_line_to_fill_in_and_each_variant_its_own_answers(course, totals):
    assert (course / "exercises" / "quiz.ipynb").read_text().count('student_id = \\"\\"') == 1
    assert len(set(totals)) == 5


@pytest.mark.parametrize(
    ("line", "variant"),
    [
        (f"student_id = ' {IDS[1].upper()} '", 2),
        ("student_id = 100", variant_for("100", 4)),
        (f"student_id = {IDS[2][:2]!r} + {IDS[2][2:]!r}", 3),
        (f"# student_id = {IDS[0]!r}\nstudent_id = {IDS[3]!r}  # mine", 4),
        ('student_id = ""', 0),
        (f"student_id = '{IDS[0]}@example.org'", 1),
        (f"student_id = {IDS[0]}", 1),
        (f"student_id = {IDS[0]}", 0),
    ],
)
def test_the_variant_that_the_notebook_worked_on_is_marked(course, grade, totals, line, variant):
    work = (
        NotebookCode("quiz", course).solved().edit('student_id = ""', line).answer(total=f"total = {totals[variant]}")
    )
    result = grade(work.insert("for student_id in 'abc': pass") if "'" in line or '"' in line else work)
    assert (result.variant, not_correct(result)) == (variant, {})
    assert ("isn't filled in" in " ".join(result.notes)) == line.endswith('""')
    assert ("needs quotes" in " ".join(result.notes)) == line.endswith(IDS[0])


def test_mistakes_follow_through_redraws_and_diagnosis_go_by_the_variant(course, grade, totals):
    work = NotebookCode("quiz", course).solved().by(IDS[1]).answer(total="total = sum(sizes[:-1])")
    result = grade(work.edit("max(sizes)", "min(sizes)"))
    assert not_correct(result) == {"total": "last-left-out", "mean": "carried", "bill": "wrong-function"}
    assert line_of(marks_of(result)["bill"], work) == "bill = min(sizes) * fee[0]"
    typed = NotebookCode("quiz", course).solved().by(IDS[1]).answer(mean=f"mean = {totals[2] / 6}")
    assert not_correct(grade(typed)) == {"mean": "hard-coded"}


def test_a_right_function_that_is_put_in_uses_their_own_values(tmp_path, runner, grade):
    more = "# %%\n### BEGIN SOLUTION\ndear = charged(31)\n### END SOLUTION\nask('dear', kind='formula')\n"
    built_course(with_data(tmp_path), runner, quiz=QUIZ + more)
    work = NotebookCode("quiz", tmp_path).solved().by(IDS[0]).edit("size * fee[0]", "size / fee[0]")
    assert not_correct(grade(work))["dear"] == "carried"
    assert marks_of(grade(work.answer(dear="dear = charged(31) / 2.5 * fee[0]")))["dear"].score == 0


def test_their_own_values_typed_again_are_redrawn_too(course, grade, grader_for):
    fee = grader_for("quiz", course).bundle.key.variants[0].drawn.overrides[0].serialized
    work = (
        NotebookCode("quiz", course)
        .solved()
        .by(IDS[0])
        .edit("bill = max", f"fee = [{restore(fee)[0]}, 4.0]\nbill = max")
    )
    assert not_correct(grade(work)) == {}


def test_jupyter_and_grader_check_use_the_same_data_as_grading(course, totals, tmp_path):
    work = NotebookCode("quiz", course).solved().by(IDS[2]).answer(total=f"total = {totals[3]}")
    cards = cards_of(work, course / "exercises")
    assert "3 of 3 right" in cards["check()  # How far have you come?"]
    assert "your own `fee`" in " ".join(cards.values())
    grader("check", work.save(course / "own" / "quiz.ipynb"))
    grader("check", work.edit(IDS[2], IDS[0]).save(course / "own" / "quiz.ipynb"), status=1)


def test_an_empty_or_late_id_and_a_file_read_directly_each_get_a_card(course):
    work = NotebookCode("quiz", course).solved()
    late = f"student_id = {IDS[0]!r}\ncheck('student_id')\ncheck('total')"
    direct = "data_file('sizes.csv'), fee\ntotal = sum(pd.read_csv('../data/sizes.csv')['size'])\ncheck('total')"
    cards = cards_of(work.insert(late).insert(direct), course / "exercises")
    assert "id is missing" in cards['check("total")'] and "correct" not in cards['check("total")']
    assert "`sizes.csv` and `fee` before it had this id" in cards[late]
    assert "original data" in cards[direct]


def test_the_instructor_is_told_of_odd_ids_and_whose_a_value_could_be(course, totals, tmp_path):
    def hand_in(folder, student_id, total="sum(sizes)"):
        work = NotebookCode("quiz", course).solved().by(student_id).answer(total=f"total = {total}")
        work.save(tmp_path / "in" / folder / "hw.ipynb")

    hand_in("Ada Abara", IDS[0].upper())
    hand_in(IDS[1], IDS[1], totals[1])
    hand_in("Cam Chu", IDS[0])
    hand_in("Dee Diaz", "")
    (tmp_path / "r.csv").write_text(
        f"name,id\nAda Abara,{IDS[0]}\nBo Berg,{IDS[1]}\nCam Chu,{IDS[2]}\nDee Diaz,{IDS[3]}\n"
    )
    said = grader("grade", "in", "--roster", "r.csv", "--course", course, cwd=tmp_path).said
    results = by_student(tmp_path / "grades")
    assert {name: each["score"] for name, each in results.items()} == {
        "Ada Abara": 4,
        IDS[1]: 3,
        "Cam Chu": 4,
        "Dee Diaz": 4,
    }
    pages = {name: (tmp_path / "grades" / each["page"]).read_text("utf-8") for name, each in results.items()}
    assert [name for name, page in pages.items() if "the data of your student id" not in page] == ["Dee Diaz"]
    assert "id_remarks" not in results["Ada Abara"] and not results["Ada Abara"]["notes"]
    assert (
        "belongs to Ada Abara" in results["Cam Chu"]["id_remarks"][0]
        and "cost you nothing" in results["Cam Chu"]["notes"][0]
    )
    assert "variant 1, which went to Ada Abara; Cam Chu" in results[IDS[1]]["id_remarks"][0]
    report = (tmp_path / "grades" / "report.html").read_text("utf-8")
    assert all("belongs to Ada Abara" in each and "has no id" in each for each in (" ".join(said.split()), report))
    for name in (IDS[1], "Cam Chu"):
        assert "Abara" not in (tmp_path / "grades" / results[name]["page"]).read_text("utf-8")
    assert ["quiz", "Ada Abara", "Cam Chu"] in [row[:3] for row in rows_in(tmp_path / "grades" / "similar.csv")]


def test_ids_of_another_kind_than_the_lmss_draw_no_remark(course, tmp_path):
    for number in range(6):
        work = NotebookCode("quiz", course).solved().by(f"u{min(number, 4)}")
        work.save(tmp_path / "in" / f"student{'abcdef'[number]}_{1000 + number}_5000{number}_hw.ipynb")
    grader("grade", "in", "--course", course, cwd=tmp_path)
    assert [name for name, each in by_student(tmp_path / "grades").items() if "id_remarks" in each] == [
        "studente",
        "studentf",
    ]


def test_an_exam_has_variants_and_none_of_their_answers(course, grade, totals):
    key = practice_key.decode((course / "exercises" / "exam.ipynb").read_text())
    assert len(key.variants) == 4 and not any(each.expected for at in range(5) for each in key.of_variant(at).questions)
    work = NotebookCode("exam", course).solved().by(IDS[3]).answer(total=f"total = {totals[4]}")
    assert not_correct(grade(work)) == {}
    assert "finds nothing wrong" in cards_of(work, course / "exercises")['check("total")']


def test_gradescope_marks_the_variant_from_a_key_that_is_made_once(course, totals, tmp_path):
    shutil.copytree(course, tmp_path / "source" / "course", ignore=shutil.ignore_patterns("exam.*", "own"))
    prepare(tmp_path)
    NotebookCode("quiz", course).solved().by(IDS[0]).answer(total=f"total = {totals[1]}").save(
        tmp_path / "submission" / "a.ipynb"
    )
    assert [each["score"] for each in grade_submission(tmp_path)["tests"]] == [1, 1, 1, 1]


def test_a_later_build_keeps_everyones_data_or_says_that_it_cannot(course, runner, tmp_path, grade, totals):
    def data_in(root):
        return [each.drawn for each in practice_key.decode((root / "exercises" / "quiz.ipynb").read_text()).variants]

    root = shutil.copytree(course, tmp_path / "later", ignore=shutil.ignore_patterns("exam.*"))
    more = QUIZ + "# %%\n### BEGIN SOLUTION\nleast = min(sizes)\n### END SOLUTION\nask('least')\n"
    assert built_course(root, runner, quiz=more) == [] and data_in(root) == data_in(course)
    seven = QUIZ.replace("variants=4", "variants=7")
    with pytest.raises(AssertionError, match="has other variants"):
        built_course(root, runner, quiz=seven)
    (root / "exercises" / "quiz.ipynb").unlink()
    assert built_course(root, runner, quiz=seven) == [] and data_in(root)[:4] == data_in(course)
    moved = next(f"s{n}" for n in itertools.count() if variant_for(f"s{n}", 7) > 4)
    old = NotebookCode("quiz", root, course / "exercises" / "quiz.ipynb").by(moved)
    result = grade(old.answer(total=f"total = {totals[variant_for(moved, 4)]}"))
    assert marks_of(result)["total"].verdict == "correct"
    assert marks_of(grade(old.answer(total="total = -1")))["total"].verdict == "to_review"
    assert not grade(NotebookCode("quiz", root).by(moved)).snags


def test_large_variants_lie_in_the_data_folder_and_not_in_the_stub(tmp_path, runner):
    root = with_data(tmp_path / "course", rows=15_000)
    built_course(root, runner, quiz=QUIZ)
    assert (root / "exercises" / "quiz.ipynb").stat().st_size < 20_000
    grader("release", tmp_path / "out", cwd=root)
    work = NotebookCode("quiz", root).solved().by(IDS[1])
    shutil.rmtree(root / "data" / "variants")
    assert "3 of 3 right" in cards_of(work, tmp_path / "out" / "exercises")["check()  # How far have you come?"]
    grader("check", work.save(tmp_path / "out" / "exercises" / "quiz.ipynb"))
    assert not [each for each in everything_in(tmp_path / "out" / "exercises") if b"rng.integers" in each]


UNSOUND = {
    "needs a @redraw": [("@redraw\n", ""), (', kind="formula"', "")],
    "gave only 2 different variants": [
        ("rng.integers(100, 999, len(sizes))", "sizes + 1"),
        ("integers(11, 99)", "integers(11, 13)"),
    ],
    "have the same answers": [
        ("rng.integers(100, 999, len(sizes))", "rng.permutation(sizes + 1)"),
        ("rng.integers(11, 99)", "11"),
        ("sum(sizes[:-1])", "0"),
    ],
    "open it as `data_file('sizes.csv')`": [('data_file("sizes.csv")', '"data/sizes.csv"')],
    "as in one of the variants, it stopped": [("fee = [2.5, 4.0]", "fee = [2.5, 4.0]\nassert sizes[0] == 100")],
    "the solution is marked wrong on `charged`": [("sizes[0] * fee[0]", "250")],
    "Remove or rename your own": [("fee = [2.5, 4.0]", "fee = [2.5, 4.0]\nstudent_id = ''")],
}


@pytest.mark.parametrize("words", UNSOUND)
def test_an_unsound_variant_is_refused_with_its_cause(tmp_path, runner, words):
    text = QUIZ
    for old, new in UNSOUND[words]:
        assert old in text
        text = text.replace(old, new)
    (built,) = build(Course.open(write_course(with_data(tmp_path), quiz=text)), ["quiz"], runner, 2)
    assert words in " ".join(built.problems) and not built.stub
