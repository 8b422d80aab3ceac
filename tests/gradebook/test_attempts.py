"""Every attempt is kept, the later one counts, and a person is told where that isn't sure."""

import shutil

import pytest

from tests.support.lms_downloads import Canvas, zip_of
from tests.support.marking_team import work

FIRST, LATER = work("", total=0), work("")  # Worth 20 and 60 of 100, with nothing to mark.


def test_grading_the_first_download_again_replaces_no_late_work(day):
    day.grade(files={"subs/ada/hw.ipynb": LATER, "subs/bob/hw.ipynb": FIRST})
    day.grade("late", files={"late/ada/hw.ipynb": FIRST})
    shutil.copytree(day.folder / "subs", day.folder / "again" / "class")
    for paths in (["subs"], ["subs", "late"], ["late"], ["subs"]):
        day.grade(*paths)
        assert day.export() == {"ada": 20, "bob": 20}, paths
    assert "it is the later one" in day.results()["ada"]["notes"][0]
    day.grade("again")
    assert day.export() == {"bob": 20} and "may have gone back to it" in day.filled.outstanding[0]
    ann = day.marker()
    ann.settle("Count late/ada")
    day.grade("again")
    assert day.export()["ada"] == 20
    attempts = ann.get(f"submission/{ann.row('ada')}")
    assert "does not count" in ann.get(attempts.soup.find("a", string="subs/ada/hw.ipynb")["href"]).text
    attempts.press("Count it", nth=-1)
    assert day.export()["ada"] == 60
    day.grade("late", files={"late/ada/hw.ipynb": work("", total=1)})
    assert "ada" not in day.export() and "A person chose" in day.filled.outstanding[0]


def test_an_earlier_download_saved_over_a_later_one_is_asked_about(day):
    for number, content in ((50001, FIRST), (50002, LATER), (50001, FIRST)):
        day.grade("d.zip", files={"d.zip": zip_of({f"ada_1001_{number}_hw.ipynb": content})})
    assert day.export() == {}
    day.marker().settle("Count d.zip/ada_1001_50002")
    assert day.export() == {"ada": 60}


@pytest.mark.parametrize("place", ["subs", "late"])
@pytest.mark.parametrize("content", [b"{", work(exercise="other").replace(b"check", b"see")])
def test_a_resubmission_that_cannot_be_graded_holds_the_old_grade_back(day, place, content):
    day.grade(files={"subs/ada/hw.ipynb": LATER, "subs/bob/hw.ipynb": LATER, "subs/bob/scratch.ipynb": content})
    day.grade(place, files={f"{place}/ada/hw.ipynb": content})
    assert day.export() == {"bob": 60} and "could not be graded" in day.filled.outstanding[0]
    day.marker().settle("Count subs/ada/hw.ipynb")
    day.grade(place)
    assert day.export() == {"ada": 60, "bob": 60}
    day.grade(place, files={f"{place}/ada/hw.ipynb": FIRST})
    day.marker().settle(f"Count {place}/ada/hw.ipynb")
    assert day.export()["ada"] == 20


def test_a_deleted_file_is_kept_or_dropped_by_a_person(day):
    day.grade(files={f"subs/{each}/hw.ipynb": work("", total=each == "ada") for each in ("ada", "bob", "cy")})
    for each in ("ada", "bob"):
        (day.folder / "subs" / each / "hw.ipynb").unlink()
    day.grade()
    assert list(day.export()) == ["cy"] and "is no longer there" in day.filled.outstanding[0]
    undone = day.marker().settle("Drop all these").press("Undo")
    assert undone.status == 200 and len(day.results()) == 3
    day.marker().settle("Drop subs/ada")
    day.marker().settle("Count subs/bob")
    assert list(day.export()) == ["bob", "cy"] and "ada" not in day.results()


def test_two_notebooks_in_no_order_wait_for_a_choice_or_for_one_to_be_deleted(day):
    day.grade(files={f"subs/{who}/{n}.ipynb": each for who in ("ada", "bob") for n, each in enumerate([FIRST, LATER])})
    assert day.export() == {} and day.results()["ada"]["score"] == 3
    day.marker().settle("Count subs/ada/0.ipynb")
    (day.folder / "subs" / "bob" / "0.ipynb").unlink()
    day.grade()
    assert day.export() == {"ada": 20, "bob": 60}


def test_one_student_in_a_canvas_zip_and_in_a_folder_of_their_name(day):
    ann = Canvas.sheet([(1001, "Alex Doe")])
    day.grade("d.zip", files={"d.zip": zip_of({Canvas.entry("Alex Doe", 1001): work(total=0)})})
    day.marker().mark("doealex", "2")
    day.grade("late", files={"late/Doe, Alex/hw.ipynb": work()})
    assert len(day.results()) == 1 and day.export(ann) == {} and "both seem to be theirs" in day.filled.outstanding[0]
    day.marker().settle("Count late/Doe, Alex")
    assert day.export(ann) == {"Doe, Alex": 34}


@pytest.mark.parametrize(
    ("files", "paths", "students"),
    [
        (["subs/ada/hw", "subs/bob/hw"], ["subs/ada", "subs/bob"], ["ada", "bob"]),
        (["s/ada/mine", "s/bob/final", "s/cy/x"], ["s/ada", "s/bob", "s/cy"], ["ada", "bob", "cy"]),
        (["s/ada/hw", "s/bob/hw"], ["s/ada/hw.ipynb", "s/bob/hw.ipynb"], ["ada", "bob"]),
        (["subs/ada", "late/ada"], ["subs", "late"], ["ada"]),
        (["a/ada", "a/bob", "b/cy", "b/dee"], ["a", "b"], ["ada", "bob", "cy", "dee"]),
        (["submitted/ada/ps1/hw", "submitted/bob/ps1/hw"], ["submitted/ada/ps1", "submitted/bob/ps1"], ["ada", "bob"]),
    ],
)
def test_paths_from_a_shells_star_name_the_students(day, files, paths, students):
    day.grade(*paths, files={f"{each}.ipynb": FIRST for each in files})
    assert list(day.results()) == students


def test_two_students_folders_graded_one_by_one_are_not_merged_in_silence(day):
    day.grade("subs/ada", files={"subs/ada/hw.ipynb": FIRST})
    day.grade("subs/bob", files={"subs/bob/hw.ipynb": LATER})
    assert "may be two students' work" in day.results()["hw"]["doubts"][0]
