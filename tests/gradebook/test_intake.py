"""From a download to submissions: whose each is, and what is refused."""

import stat
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader.gradebook.intake import archives, senders
from grader.gradebook.intake.submissions import collect
from tests.support.lms_downloads import zip_of
from tests.support.notebooks import ACCURACY, NotebookCode, by_student, grader, results_in

HW = NotebookCode(ACCURACY).solved().bytes()
HALF = NotebookCode(ACCURACY).answer(n_correct="n_correct = 271").bytes()


def collected(tmp_path, entries):
    (tmp_path / "download.zip").write_bytes(zip_of(entries))
    return collect([tmp_path / "download.zip"], lambda notebook, _: notebook.exercise)


@pytest.mark.parametrize(
    ("entry", "who"),
    [
        ("doealex_1001_50002_hw-1.ipynb", ("doealex", "1001", False, "")),
        ("doealex_LATE_1001_50002_my_hw_2.ipynb", ("doealex", "1001", True, "")),
        ("team_1_1001_50002_hw.ipynb", ("team_1", "1001", False, "")),
        ("van_der_berg_LATE_1001_50002_2026_hw.ipynb", ("van_der_berg", "1001", True, "")),
        ("doealex_1001_50002_2026_10_hw.ipynb", ("doealex", "1001", False, "")),
        ("doealex_7_50002_3_hw.ipynb", ("doealex", "7", False, "")),
        ("HW 1_adoe_poging_2025-10-10-10-22-05_hw.ipynb", ("adoe", "adoe", False, "2025-10-10 10:22:05")),
        ("LATE_anon_x7Kq2_50002_hw.ipynb", ("anon_x7Kq2", "x7Kq2", True, "")),
        ("Alex Doe_1001_assignsubmission_file/hw.ipynb", ("Alex Doe", "1001", False, "")),
        ("Zoë Roe_1001_assignsubmission_file_/hw.ipynb", ("Zoë Roe", "1001", False, "")),
        ("Alex Doe_1001_assignsubmission_file_hw.ipynb", ("Alex Doe", "1001", False, "")),
        ("HW 1_adoe_attempt_2025-10-10-10-22-05_hw.ipynb", ("adoe", "adoe", False, "2025-10-10 10:22:05")),
        ("1001-5002 - Alex Doe - Oct 10, 2025 1022 AM/hw.ipynb", ("Alex Doe", "1001", False, "2025-10-10 10:22:00")),
        (
            "1001-5002 - Alex Doe-Roe - Oct 1, 2025 905 PM - hw.ipynb",
            ("Alex Doe-Roe", "1001", False, "2025-10-01 21:05:00"),
        ),
        ("ada/01_accuracy.ipynb", ("ada", "", False, "")),
        ("class/ada/week 1/01_accuracy.ipynb", ("ada", "", False, "")),
        ("ada.ipynb", ("ada", "", False, "")),
    ],
)
def test_the_student_is_read_from_the_name(tmp_path, entry, who):
    (found,) = collected(tmp_path, {entry: HW, "index.html": "<html>"})
    assert (found.sender.name, found.sender.id, found.sender.late, found.sender.submitted) == who
    assert (found.exercise, found.status) == (ACCURACY, "graded")


def test_a_blackboard_receipt_gives_the_name_and_is_no_submission(tmp_path):
    stem = "HW_1_a_doe_attempt_2025-10-10-10-22-05"
    (found,) = collected(tmp_path, {f"{stem}.txt": "Name: Alex Doe (a_doe)\n", f"{stem}_hw.ipynb": HW})
    assert (found.sender.name, found.sender.id) == ("Alex Doe", "a_doe")


def test_a_student_cannot_hand_in_under_a_classmates_name(tmp_path):
    inner = zip_of({"Sam Roe_1002_assignsubmission_file/hw.ipynb": HW})
    (found,) = collected(tmp_path, {"doealex_1001_50002_work.zip": inner})
    assert (found.sender.id, found.status) == ("1001", "graded")


@given(st.lists(st.text("ab1_- ,.", min_size=1, max_size=30), min_size=1, max_size=3))
def test_any_name_can_be_read(parts):
    (sender,) = senders.senders([tuple(parts)], {})
    assert sender is None or sender.name


def test_who_handed_in_no_notebook_is_listed_with_what_they_did(tmp_path):
    found = collected(tmp_path, {"doealex_1001_50002_hw.pdf": "%PDF", "roesam_1002_link.html": "<a>"})
    assert [(each.sender.name, each.status) for each in found] == [("doealex", "unreadable"), ("roesam", "unreadable")]
    assert "hw.pdf" in found[0].notes[0]


def test_hostile_entries_are_refused_and_the_rest_is_read(tmp_path):
    link = zipfile.ZipInfo("link/hw.ipynb")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    nested = HW
    for name in ("hw.ipynb", "a.zip", "b.zip"):
        nested = zip_of({name: nested})
    entries = {
        "fine/hw.ipynb": HW,
        "dots/../../hw.ipynb": HW,
        link: "../fine/hw.ipynb",
        "huge/hw.ipynb": b" " * (51 * 2**20),
        "deep/c.zip": nested,
        "broken/hw.zip": b"PK\3\4",
    }
    found = {each.sender.name: " ".join(each.notes) for each in collected(tmp_path, entries)}
    assert found.pop("fine") == ""
    causes = {"dots": "../", "link": "symbolic link", "huge": "50 MB", "deep": "3 deep", "broken": "damaged"}
    assert found.keys() == causes.keys()
    assert all(words in found[name] for name, words in causes.items())
    assert [each.name for each in tmp_path.iterdir()] == ["download.zip"]


@pytest.mark.parametrize(("limit", "words"), [("MAX_ENTRIES", "entries"), ("MAX_INNER_UNPACKED", "unpacks to more")])
def test_an_archive_past_a_limit_is_refused_unread(tmp_path, monkeypatch, limit, words):
    monkeypatch.setattr(archives, limit, 5)
    many = zip_of({f"{n}.ipynb": HW for n in range(6)})
    found = collected(tmp_path, {"ada/hw.ipynb": HW, "bob/hw.zip": many})
    assert [each.status for each in found] == ["graded", "unreadable"]
    assert words in found[1].notes[0]


@pytest.mark.slow
def test_namesakes_stay_two_and_a_second_notebook_is_never_a_silent_pick(tmp_path):
    entries = {
        "doealex_1001_50002_hw.ipynb": HW,
        "doealex_LATE_1001_50009_hw-1.ipynb": HALF,
        "doealex_1002_50003_hw.ipynb": HW,
    }
    (tmp_path / "canvas.zip").write_bytes(zip_of(entries))
    (tmp_path / "plain.zip").write_bytes(zip_of({"ada/a.ipynb": HALF, "ada/b.ipynb": HW, "bob/a.ipynb": HALF}))
    said = grader("grade", "canvas.zip", "plain.zip", cwd=tmp_path).said
    ada, _, first, second = results_in(tmp_path / "grades")
    assert [(each["student_id"], each["score"], each["late"]) for each in (first, second)] == [
        ("1001", 1, True),
        ("1002", 10, False),
    ]
    assert first["page"] != second["page"]
    assert "it is the later one" in first["notes"][0]
    assert (ada["score"], "nothing says which is later" in ada["notes"][0]) == (10, True)
    assert "none known to be later (1): ada" in said

    NotebookCode(ACCURACY).solved().save(tmp_path / "late" / "bob" / "again.ipynb")
    assert "bob (01_accuracy) 1 → 10" in grader("grade", "late", cwd=tmp_path).said
    assert len(results_in(tmp_path / "grades")) == 4
    assert by_student(tmp_path / "grades")["bob"]["file"] == "bob/again.ipynb"
