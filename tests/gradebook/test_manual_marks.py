"""A person's mark is never changed, dropped or given a new meaning in silence."""

import base64
import sqlite3

import pytest

from grader.common.base import GraderError
from tests.support.imported_notebooks import cell, text
from tests.support.lms_downloads import rows_in
from tests.support.marking_team import work

CLASS = {"subs/ada/hw.ipynb": work("Ada's."), "subs/bob/hw.ipynb": work("Bob's.", total=7)}
DOT = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="


@pytest.fixture
def ann(day):
    day.grade(files=CLASS)
    return day.marker()


def why(day, student):
    return day.results()[student]["questions"][2]


def test_two_tabs_on_one_answer_conflict_and_moving_writes_nothing(day, ann):
    stale = day.marker("ben").open("ada")
    ann.mark("ada", "0.125", "Thin.")
    assert stale.marker.get(stale.soup.find("a", string="Next")["href"]).status == 200
    assert stale.press("Save and go on").status == 200
    conflict = stale.press("Save and go on", score="2")
    assert conflict.status == 409 and "as ann left it: 0.125 of 2 · “Thin.”" in conflict.text
    assert ann.open("ada").press("Save and go on").status == 200
    assert ann.open("ada").press("Save and go on", score="15").status == 400
    assert (why(day, "ada")["score"], len(day.review.service.journal.steps)) == (0.125, 1)
    saved = conflict.press("Save mine in its place")
    assert why(day, "ada")["score"] == 2
    assert "ben marked" in (history := ann.open("ada").soup.select_one("#history").text) and "ann marked" in history
    saved.press("Undo")
    assert (why(day, "ada")["score"], why(day, "ada")["comment"]) == (0.125, "Thin.")
    ann.open("ada").press("Remove the mark")
    assert why(day, "ada")["score"] is None
    assert "has changed some of that since" in ann.get("history").press("Undo", nth=2).text


def test_a_mark_for_an_answer_that_changed_on_screen_is_refused_and_kept_in_the_form(day, ann):
    page = ann.open("ada")
    day.grade(files={"subs/ada/hw.ipynb": work("Second thoughts.")})
    refused = page.press("Save and go on", score="2", comment="Typed with care.")
    assert refused.status == 409 and "Second thoughts." in refused.text and "Typed with care." in refused.text
    assert why(day, "ada")["score"] is None
    refused.press("Save and go on")
    assert day.export()["ada"] == 100


def test_new_points_flag_each_mark_everywhere_and_one_step_scales_all(day, ann):
    ann.mark("ada", "2")
    ann.mark("bob", "0,5")
    day.edit(points=10)
    day.grade()
    ada = day.results()["ada"]
    assert day.export() == {} and ada["questions"][2]["stale"] and "now worth 10" in ada["doubts"][0]
    header, row, _ = rows_in(day.out / "grades.csv")
    assert row[header.index("to_review")] == "1" and "now worth 10" in row[header.index("doubts")]
    assert "not final" in (day.out / ada["page"]).read_text("utf-8")
    assert "in doubt" in (day.out / "report.html").read_text("utf-8")
    assert "2 of 2 to mark" in ann.get().text and "until a doubt is settled: 2" in ann.get().text
    ann.settle("Scale all")
    assert [why(day, each)["score"] for each in ("ada", "bob")] == [10, 2.5]
    assert day.export()["ada"] == 100 and "doubts" not in day.results()["ada"]


def test_marks_follow_a_renamed_exercise_or_folder_and_are_held_for_a_renamed_question(day, ann):
    ann.mark("ada", "1", "Half.")
    ann.mark("bob", "2")
    day.edit(exercise="week1")
    day.grade()
    assert day.export() == {"ada": 80, "bob": 60}
    (day.folder / "subs" / "bob").rename(day.folder / "subs" / "cy")
    day.grade()
    assert day.export() == {"ada": 80, "cy": 60} and "bob" not in day.results()
    day.edit(exercise="week1", why="reason")
    day.grade(only="week1", files={name: work("Ada's.", name="reason", exercise="week1") for name in list(CLASS)[:1]})
    assert day.export() == {} and "gave 1 for `why`, which is no longer a question" in day.filled.outstanding[0]
    ann.settle("Move all to reason")
    assert (day.export()["ada"], why(day, "ada")["comment"]) == (80, "Half.")


def test_an_override_is_flagged_when_the_automatic_mark_moves_under_it(day, ann):
    assert "give a reason" in ann.open("bob", "total").press("Save and go on", score="1").text
    ann.mark("bob", "1", "Nearly.", "total")
    ann.mark("bob", "2")
    day.edit(total=7)
    day.grade()
    assert "is now 2, and was another when a person gave 1" in day.results()["bob"]["doubts"][0] and not day.export()
    ann.settle("Take 2")
    assert day.export() == {"bob": 100}


def test_a_change_that_the_display_hides_is_flagged_and_one_elsewhere_is_not(day, ann):
    def hand_in(rows, total=6):
        day.grade(files={"subs/ada/hw.ipynb": work(rows=f"[0] * 150 + [{rows}] + [0] * 149", total=total)})
        return day.results()["ada"]["questions"][1]

    shown = hand_in(1)["answer"]
    ann.mark("ada", "1", "Fine.", "rows")
    assert not hand_in(1, total=5)["stale"]
    assert (hand_in(2)["answer"], hand_in(2)["stale"]) == (shown, True)
    stale_page = ann.get("doubts")
    day.marker("ben").settle("Keep 1")
    assert stale_page.press("Remove the mark").status == 409 and not hand_in(2)["stale"]


def test_rubric_items_come_from_the_solution_or_from_marking_and_edits_reach_every_mark(day):
    day.edit(rubric={"Names the sum": 1, "Gives a use": 1})
    day.grade(files=CLASS)
    ann = day.marker()

    def scores():
        return [why(day, each)["score"] for each in ("ada", "bob")]

    ann.open("ada").press("Save and go on", items=[1, 2])
    page = ann.open("bob").press("Add", items=[1], item_text="Rambles", item_points="-0,25", comment="Kept.")
    open_elsewhere = day.marker("ben").open("ada")
    page.press("Save and go on")
    assert scores() == [2, 0.75] and why(day, "bob")["comment"] == "Kept."
    assert "Rambles" in (day.out / day.results()["bob"]["page"]).read_text("utf-8")
    rubric = ann.get("rubric/hw/why")
    rubric.edit_items(points={1: "0.5"})
    assert scores() == [1.5, 0.25]
    assert rubric.edit_items(points={1: "2"}).status == open_elsewhere.press("Save and go on", items=[1]).status == 409
    day.grade(files={"subs/ada/hw.ipynb": work("Ada's.", total="3 + 3")})
    assert scores() == [1.5, 0.25]
    day.edit(rubric={"Names the sum": 1, "Gives a use for it": 0.25})
    day.grade()
    assert scores() == [1.5, 0.25] and list(day.export()) == ["bob"]
    ann.settle("Follow the rubric: 0.75")
    day.edit(rubric={"Names the sum": 1, "Gives a use for it": 0.25}, points=4)
    day.grade()
    ann.settle("Scale all")
    assert scores() == [1.5, 0.5] and len(day.export()) == 2
    ann.get("rubric/hw/why").press("Retire", nth=2)
    assert list(day.export()) == ["ada"]
    ann.settle("Follow the rubric: 1")
    assert scores() == [1.5, 1]


def test_a_typed_score_outlasts_an_items_edit_and_an_item_that_comes_back_is_the_same(day):
    day.edit(rubric={"Names the sum": 2})
    day.grade(files=CLASS)
    day.marker().open("ada").press("Save and go on", items=[1], score="1.5")
    day.marker().open("bob").press("Save and go on", items=[1])
    day.edit(rubric={"Names the sum": 1})
    assert day.grade().rescored == 2 and day.export() == {"ada": 90, "bob": 40}
    assert day.marker().get("answers/hw/why").text.count("/ 2 ann") == 2
    for rubric, exported in (("", 0), ({"Names the sum": 1}, 2)):
        day.edit(rubric=rubric)
        day.grade()
        assert len(day.export()) == exported
    assert "Say what the total is for." in day.marker().open("ada").text


def test_deductions_count_down_and_a_bad_rubric_is_refused(day):
    day.edit(rubric={"Fine": 0, "Vague": -0.5, "Wrong": -2})
    day.grade(files=CLASS)
    day.marker().open("ada").press("Save and go on", items=[1])
    day.marker().open("bob").press("Save and go on", items=[2, 3])
    assert [why(day, each)["score"] for each in ("ada", "bob")] == [2, 0]
    day.edit(rubric={"Fine": "1"})
    with pytest.raises(GraderError, match="items with their points"):
        day.grade()


def test_equal_answers_are_marked_once_and_two_markers_get_different_ones(day):
    answers = {"ada": "The  same.", "bob": "The\nsame.", "cy": "Another.", "dee": "The same."}
    day.grade(files={f"subs/{name}/hw.ipynb": work(each) for name, each in answers.items()})
    ann, ben = day.marker(), day.marker("ben")
    pages = [each.get("next/hw/why") for each in (ann, ben)]
    assert sorted("Another." in each.text for each in pages) == [False, True]
    assert "ann has this answer, or an equal one, open" in ben.get(pages[0].path.replace("ann", "ben")).text
    ben.mark("dee", "0", "Copied.")
    saved = ann.open("ada").press("Save and go on", score="1")
    assert [why(day, each)["score"] for each in answers] == [1, 1, None, 0] and "for 2 answers" in saved.text
    ann.open("bob").press("Save and go on", score="2", equals="on")
    assert [why(day, each)["score"] for each in answers] == [2, 2, None, 0]
    day.grade("late", files={"late/eve/hw.ipynb": work("Another.")})
    ann.mark("cy", "1.5")
    assert "An equal answer has this mark" in ann.open("eve").text
    ann.open("eve").press("Save and go on")
    assert why(day, "eve")["score"] == 1.5


def test_the_same_ticks_give_the_same_mark_when_the_solution_turns_its_rubric_round(day):
    day.edit(rubric={"Vague": 1, "Has a case": 0.5})
    day.grade(files=CLASS)
    day.marker().open("ada").press("Save and go on", items=[1])
    day.marker().open("bob").press("Save and go on", items=[2])
    day.edit(rubric={"Vague": -1, "Has a case": 0.5})
    day.grade()
    assert [why(day, each)["score"] for each in ("ada", "bob")] == [1, 2] and len(day.export()) == 2


def test_a_mark_whose_ticks_would_now_give_another_score_is_a_doubt(day, ann):
    ann.open("ada").press("Add", item_text="Fine", item_points="0").press("Save and go on")
    ann.open("bob").press("Add", item_text="Vague", item_points="-1").press("Save and go on", items=[1])
    assert [why(day, each)["score"] for each in ("ada", "bob")] == [0, 2] and list(day.export()) == ["bob"]
    assert "gave 0. The rubric now counts from 2, so they give 2" in ann.get("doubts").text
    ann.settle("Follow the rubric: 2")
    day.edit(points=4)
    day.grade()
    ann.settle("Keep all the scores as they are")
    assert [why(day, each)["score"] for each in ("ada", "bob")] == [2, 2] and len(day.export()) == 2


def test_the_rubric_form_saves_every_edited_row_or_none_and_leaves_a_colleagues_row_alone(day):
    day.edit(rubric={"Names  the sum": 1 / 3, "Gives a use": 1, "Is short": 0.5})
    day.grade(files=CLASS)
    ann, ben = day.marker(), day.marker("ben")
    ann.open("ada").press("Save and go on", items=[2, 3])

    def values(page, name):
        return [each["value"] for each in page.soup.select(f"[name={name}]")]

    mine = ann.get("rubric/hw/why")
    assert "Saved" not in ann.get("rubric/hw/why").press("Save").text
    ben.get("rubric/hw/why").edit_items(text={3: "Is brief"})
    refused = mine.edit_items(points={2: "0.25", 4: "9"}, text={4: "Rambles"})
    assert refused.status == 400 and values(refused, "points")[1:] == ["0.25", "0.5", "9"]
    assert why(day, "ada")["score"] == 1.5
    saved = refused.edit_items(points={4: "-1"})
    assert "changed 2 items. Marks that moved: 1." in saved.text and why(day, "ada")["score"] == 0.75
    assert values(saved, "text") == ["Names the sum", "Gives a use", "Is brief", "Rambles", ""]
    ben.get("rubric/hw/why").edit_items(points={2: "0.5"})
    conflict = saved.edit_items(points={2: "1.5", 3: "0"})
    assert conflict.status == 409 and "It is now +0.5 Gives a use" in conflict.text
    conflict.press("Retire", nth=3)
    assert why(day, "ada")["score"] == 1.5


def test_an_items_number_is_never_used_again_and_nothing_typed_is_dropped_in_silence(day, ann):
    for words in ("First", "Second"):
        ann.open("ada").press("Add", item_text=words, item_points="1")
    ann.get("history").press("Undo", nth=1)
    page = ann.open("ada")
    assert [each["data-number"] for each in page.soup.select("[name=items]")] == ["2"]
    refused = page.press("Save and go on", items=[2], item_text="Third", item_points="1")
    assert refused.status == 400 and refused.soup.select_one("details[open] [name=item_text]")["value"] == "Third"
    assert "Nothing was saved" in page.press("Save and go on").text
    page.press("Save and go on", items=[2])
    assert "Remove the mark" in ann.open("ada").press("Save and go on", items=[]).soup.select_one("#status").text
    stale = ann.open("bob")
    day.marker("ben").get("rubric/hw/why").press("Retire")
    assert stale.press("Save and go on", items=[2]).status == 409


def test_a_mark_goes_only_to_the_equal_answers_that_its_page_counted(day):
    day.grade(files={f"subs/{name}/hw.ipynb": work() for name in ("ada", "bob")})
    page = day.marker().open("ada")
    day.grade("late", files={"late/cy/hw.ipynb": work()})
    page.press("Save and go on", score="1")
    assert [why(day, each)["score"] for each in ("ada", "bob", "cy")] == [1, 1, None]
    assert "Undo that step, for all 2 answers" in day.marker().open("bob").text


def test_a_comments_key_never_comes_to_mean_another(day, ann):
    def keys():
        return {each["data-key"]: each["data-comment"] for each in ann.open("ada").soup.select("[data-comment]")}

    ann.mark("ada", "1", "First.")
    ann.mark("bob", "1", "Second.")
    before = keys()
    ann.mark("ada", "1", "First, edited.")
    assert keys() == before | {"Digit3": "First, edited."}


def test_an_answer_out_of_place_goes_to_a_person_and_a_true_blank_does_not(day):
    picture = {"image.png": {"image/png": DOT}}
    works = {
        "below": work("", below=[text("It sums them.")]),
        "printed": work("", below=[cell("print('It sums ' + 'them.')")]),
        "attached": work("![image.png](attachment:image.png)", attachments=picture),
        "inline": work(f"![](data:image/png;base64,{DOT})"),
        "blank": work("*Replace this line with your answer.*"),
    }
    day.grade(files={f"subs/{name}/hw.ipynb": each for name, each in works.items()})
    assert [why(day, each)["score"] for each in works] == [None, None, None, None, 0]
    shown = {name: day.marker().open(name).soup.select_one("#answer") for name in works}
    assert "It sums them." in shown["below"].text and "It sums them." in shown["printed"].text
    assert shown["attached"].img["src"] == shown["inline"].img["src"] == f"data:image/png;base64,{DOT}"
    day.grade(files={f"subs/{n}/hw.ipynb": work("See below.", below=[cell(f"print({n}0)")]) for n in (1, 2)})
    assert "print(10)" in (page := day.marker().open("1").text) and "See below." in page and "equal answer" not in page
    day.marker().mark("attached", "2")
    other = {"image.png": {"image/png": base64.b64encode(b"another").decode()}}
    day.grade(files={"subs/attached/hw.ipynb": work("![image.png](attachment:image.png)", attachments=other)})
    assert why(day, "attached")["stale"]


def test_a_full_disk_gets_a_clear_message_and_loses_nothing(day, ann):
    ann.mark("ada", "1")
    database = day.review.service.book.db
    database.execute("PRAGMA max_page_count = 1")
    refused = ann.open("bob").press("Save and go on", score="2", comment="Long. " * 5000)
    assert refused.status == 507 and "disk is full" in refused.text and "Long. Long." in refused.text
    assert [why(day, each)["score"] for each in ("ada", "bob")] == [1, None]
    database.execute("PRAGMA max_page_count = 1000000")
    refused.press("Save and go on")
    assert why(day, "bob")["score"] == 2
    assert sqlite3.connect(day.out / "gradebook.sqlite").execute("PRAGMA integrity_check").fetchone() == ("ok",)
