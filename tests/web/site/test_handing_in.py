"""What the site takes and refuses, in which order it grades, and what students see before and after publishing."""

import io
import json
import zipfile
from datetime import timedelta

import pytest

from grader.common.site_protocol import MOST_BYTES
from grader.gradebook.site import jobs
from grader.gradebook.site.hand_ins import hand_ins_for
from grader.grading.submission_grader import SubmissionGrader
from grader.lms import moodle
from grader.web.reports.lms_upload import fill_in
from tests.support.imported_notebooks import cell
from tests.support.lms_downloads import Moodle, csv_of
from tests.support.notebooks import everything_in
from tests.support.term import HIDDEN_CASE, HIDDEN_TEST, SECRETS, SUMS, Term, doubling, in_days, schedule, sums

DUE = in_days(2)
ONE = {"exercises": ["sums"], "due": DUE, "closes": DUE + timedelta(days=3), "late_per_day": 0.1, "tries": 3}


@pytest.fixture
def term(tmp_path, runner):
    with Term(tmp_path, runner, schedule(one=ONE), sums=SUMS) as running:
        yield running


@pytest.fixture
def with_secrets(tmp_path, runner):
    with Term(tmp_path, runner, schedule(two={"exercises": ["doubling"], "due": DUE}), doubling=SECRETS) as running:
        yield running


def test_a_and_b_and_a_again_are_three_hand_ins_and_the_same_work_twice_is_one(term):
    ada, right, wrong = term.user("a1"), sums(), sums(largest="min(numbers)")
    replies = [ada.submit(each) for each in (right, right + b"\n", wrong, right, right, wrong)]
    assert [(each.status_code, each.json.get("number")) for each in replies] == [
        *((201, 1), (200, 1), (201, 2), (201, 3), (200, 3), (422, None))
    ]
    assert "used your 3 tries" in replies[-1].json["error"]
    assert [term.book.kept(each.file) for each in hand_ins_for(term.book, "sums")] == [right, wrong, right]
    assert ada.receipt(2).json["wait_seconds"] and not ada.receipt(2).json["marks"]
    term.grade()
    assert ada.marks(2) == {"total": ("correct", 6), "largest": ("wrong", 0)}
    assert "`min`" in ada.receipt(2).json["marks"][1]["feedback"]
    assert term.totals()["Ada Lovelace", "one"] == ("10", "10", "0", "0", "10")
    assert term.totals()["Bob Brown", "one"] == ("", "10", "", "", "")
    assert (
        "You extended one for Ada Lovelace (a1) to 4 tries"
        in term.user("Lee").post("/lead/student/1/one", more_tries="1").text
    )
    assert ada.submit(wrong).status_code == 201


def test_a_bad_huge_or_foreign_file_gets_a_clear_reply_and_costs_no_try(term):
    ada = term.user("a1")
    stub = ada.client.get("/exercise/sums/notebook").data
    for content, files, cause in [
        (b"", None, "empty"),
        (b"%PDF-1.4", None, "a PDF"),
        (sums()[:-30], None, "cut off"),
        (b" " * (MOST_BYTES + 1), None, "limit of 50 MB"),
        (sums(exercise="elsewhere").replace(b"total", b"a").replace(b"largest", b"b"), None, "none of this course's"),
        (stub, None, "just as it was handed out"),
        (sums(), {"../x.py": b""}, "can't be the name"),
    ]:
        reply = ada.submit(content, files=files)
        assert reply.status_code == 422 and cause in reply.json["error"]
    page = ada.post("/exercise/sums/hand-in", files=(io.BytesIO(b"<html>"), "sums.html"))
    assert page.status == 422 and "a saved web page" in page.text and "no try" in page.text
    assert "3 tries left" in ada.get().text and not term.book.rows()


def test_lateness_goes_by_arrival_and_closing_by_each_students_own_time(term):
    ada, bob, lee = map(term.user, ("a1", "b2", "Lee"))
    assert ada.submit(sums(), at=DUE).json["remarks"] == ["This is try 1 of 3. The last one that you hand in counts."]
    assert "1 day late, which costs 10%" in bob.submit(sums(), at=DUE + timedelta(seconds=1)).json["remarks"][0]
    too_late = DUE + timedelta(days=3, seconds=1)
    assert "one closed on" in bob.submit(sums(total=16), at=too_late).json["error"]
    assert bob.submit(sums(), at=too_late).json["number"] == 2  # A reply that was lost can still be had.
    term.grade()
    assert [term.totals()[name, "one"][2:] for name in ("Ada Lovelace", "Bob Brown")] == [
        ("0", "0", "10"),
        ("1", "1", "9"),
    ]
    lee.post("/lead/student/2/one", until=(DUE + timedelta(days=5)).isoformat())
    assert bob.submit(sums(total=16), at=too_late).status_code == 201
    assert ada.submit(sums(total=16), at=too_late).status_code == 422


def test_a_cell_that_only_hands_in_is_no_new_work_but_any_other_is(term):
    ada, notebook = term.user("a1"), json.loads(sums())
    for source, status in [
        ("import grader\ngrader.submit()", 201),
        ("", 200),
        ("from grader import submit; submit('http://localhost/join/x')\n\nhint('total')", 200),
        ("grader.submit(); total = 1", 201),
    ]:
        assert (
            ada.submit(json.dumps(notebook | {"cells": [*notebook["cells"], cell(source)]}).encode()).status_code
            == status
        )


def test_a_student_who_can_be_asked_is_asked_before_the_last_try_and_before_a_penalty(term):
    ada, late = term.user("a1"), DUE + timedelta(hours=1)
    assert ada.submit(sums(1), can_confirm=True).status_code == 201
    reply = ada.submit(sums(2), at=late, can_confirm=True)
    assert (
        reply.status_code == 409
        and "1 day late, and takes the place of a hand-in that was on time" in reply.json["error"]
    )
    assert ada.submit(sums(2), at=late).status_code == 201
    assert ada.submit(sums(3), at=late, can_confirm=True).json["error"] == "This is your last try."
    assert len(term.book.rows()) == 2


def test_before_it_opens_an_assignment_gives_and_takes_nothing(term):
    term.reschedule(schedule(one=ONE | {"opens": in_days(1)}))
    ada = term.user("a1")
    assert "not open yet" in ada.get().text and "Sums" not in ada.get().text
    assert ada.get("/exercise/sums/notebook").status == ada.get("/exercise/none/notebook").status == 404
    assert "hasn't opened" in ada.submit(sums()).json["error"]


@pytest.mark.slow
def test_a_team_shares_its_tries_and_marks_and_only_in_its_own_assignment(tmp_path, runner):
    (tmp_path / "teams.csv").write_text("group,name\nOwls,Ada Lovelace\nOwls,Bob Brown\n")
    settings = schedule(one=ONE | {"groups": "teams.csv", "tries": 2}, two={"exercises": ["more"]})
    with Term(tmp_path, runner, settings, sums=SUMS, more=SUMS) as term:
        ada, bob, cy = map(term.user, ("a1", "b2", "c3"))
        ada.submit(sums(total=0))
        assert "what Ada Lovelace handed in for your team" in bob.submit(sums(), can_confirm=True).json["error"]
        replies = (
            ada.submit(sums(total=0)),
            bob.submit(sums()),
            ada.submit(sums(total=1)),
            ada.submit(sums(exercise="more")),
        )
        assert [each.status_code for each in replies] == [200, 201, 422, 201]
        assert [each.status_code for each in (bob.receipt(1), cy.receipt(1), bob.receipt(3))] == [200, 404, 404]
        term.grade()
        assert [row[-1] for key, row in term.totals().items() if key[1] != "total"] == ["10", "10", "10", "", "", ""]
        term.user("Lee").publish("one")
        assert "10 of 10" in ada.get("/exercise/sums/feedback").text


@pytest.mark.slow
def test_work_stays_with_its_team_and_a_change_of_who_gets_its_marks_is_a_doubt(tmp_path, runner):
    (teams := tmp_path / "teams.csv").write_text("group,id\nOwls,a1\nOwls,b2\nFoxes,c3\nFoxes,nobody\n")
    with Term(tmp_path, runner, schedule(one=ONE | {"groups": "teams.csv"}), sums=SUMS) as term:
        ada, lee = term.user("a1"), term.user("Lee")
        assert "nobody, of Foxes, matches nobody" in lee.get().text
        term.user("b2").submit(sums())
        term.grade()
        lee.publish("one")

        def finals():
            term.watcher.catch_up()
            return [row[-1] for key, row in term.totals().items() if key[1] == "one"]

        assert finals() == ["10", "10", "0"]
        teams.write_text("group,id\nOwls,a1\nFoxes,b2\nFoxes,c3\n")
        assert finals() == ["", "", ""] and term.user("c3").receipt(1).status_code == 404
        page = lee.get("/review/doubts")
        assert "Bob Brown (b2) would no longer get its marks" in page.text
        page.press("That is right")
        assert finals() == ["10", "0", "0"]
        teams.write_text("group,id\nOwls,a1\nOwls,b2\n")
        term.book.remember("roster", staying := [term.user(name).account.person for name in ("a1", "c3")])
        term.accounts.enrol(staying)
        assert finals() == ["10", "0"] and "10 of 10" in ada.get("/exercise/sums/feedback").text


@pytest.mark.slow
def test_an_upload_has_the_teams_extensions_and_excusals_of_the_totals_whatever_numbers_the_lms_uses(tmp_path, runner):
    roster = (
        "name,id,email\nWei Chen,501,a@example.org\nWei Chen,502,b@example.org\nZoe Muller,503,c@example.org\nAl "
        "Ek,504,\n"
    )
    (tmp_path / "teams.csv").write_text("group,id\nCats,502\nCats,503\n")
    with Term(tmp_path, runner, schedule(one=ONE | {"groups": "teams.csv"}), roster, sums=SUMS) as term:
        late, lee = DUE + timedelta(hours=1), term.user("Lee")
        term.user("501").submit(sums(total=0), at=late), term.user("503").submit(sums(), at=late)
        lee.post("/lead/student/2/one", until=late.isoformat()), lee.post("/lead/student/4/one", do="excuse")
        term.grade()
        assert (
            "Wei Chen (501)" in lee.get("/staff/assignment/one").text
            and "a@example.org" in lee.get("/lead/export/links.csv").text
        )
        sheet = Moodle.sheet([(504, "Wei Chen"), (501, "Wei Chen"), (502, "Zoë Müller"), (503, "Al Ek")])
        for row, email in zip(sheet[1:], "abcd", strict=True):
            row[2], row[5] = f"{email}@example.org", "10.00"
        (tmp_path / "sheet.csv").write_text(csv_of(sheet), "utf-8")
        before = term.totals()
        filled = fill_in(moodle, tmp_path / "sheet.csv", term.book, ["sums"], None, None)
        assert [line.split(",")[4] for line in filled.sheet.decode().splitlines()[1:]] == ["3", "10", "10"]
        assert "one is still open on the site" in " ".join(filled.remarks)
        assert (
            not filled.outstanding and "Al Ek (503) is excused" in " ".join(filled.remarks) and term.totals() == before
        )


def test_everybodys_first_job_comes_before_anybodys_second(term):
    for user, totals in (("a1", (1, 2, 3)), ("b2", (1, 2)), ("c3", (1,))):
        for total in totals:
            term.user(user).submit(sums(total))
    assert [job.attempt for job in term.waiting()] == [1, 4, 6, 2, 5, 3]
    term.worker.work()
    assert sorted(job.attempt for job, _ in term.worker._running.values()) == [1, 4, 6]


def test_a_fault_of_the_grader_is_no_zero_and_is_tried_again_later(term, monkeypatch):
    ada = term.user("a1")
    ada.submit(sums())
    with monkeypatch.context() as patch:
        patch.setattr(SubmissionGrader, "grade", lambda *_: 1 / 0)
        term.grade()
        assert not term.waiting() and not ada.receipt(1).json["marks"]
        term.book.db.execute("UPDATE started_jobs SET not_before = 0")
        term.grade()
    assert "had trouble" in ada.receipt(1).json["summary"] and term.totals()["Ada Lovelace", "one"][-1] == ""
    assert "being tried again: 1" in term.user("Max").get().text
    jobs.forget_starts(term.book)
    term.grade()
    assert ada.receipt(1).json["summary"] == "10 of 10 points"


@pytest.mark.slow
def test_an_edit_of_the_solution_is_graded_and_a_broken_one_changes_nothing(term):
    ada, lee, solution = term.user("a1"), term.user("Lee"), term.folder / "solutions" / "sums.py"
    ada.submit(sums(largest="min(numbers)"))
    term.grade()
    sound = solution.read_text()
    for broken in (sound.replace("max(numbers)", "1 / 0"), sound.replace("### END SOLUTION", "")):
        solution.write_text(broken)
        number = term.user("b2").submit(sums(more=f"# {len(broken)}")).json["number"]
        term.grade()
        assert term.user("b2").receipt(number).json["summary"] == "10 of 10 points"
        assert "The latest change to sums isn't in use" in lee.get().text
        assert lee.get("/lead/export/totals.csv").status == 409
    solution.write_text(sound.replace("max(numbers)", "min(numbers)"))
    term.grade()
    assert ada.receipt(1).json["summary"] == "10 of 10 points" and "isn't in use" not in lee.get().text
    assert "Ada Lovelace,one,10,10,0,0,10" in lee.get("/lead/export/totals.csv").text


@pytest.mark.slow
def test_early_feedback_is_the_same_whatever_the_hidden_parts_and_the_choice_would_say(with_secrets):
    ada, bob = with_secrets.user("a1"), with_secrets.user("b2")
    ada.submit(doubling())
    bob.submit(doubling(double="6", half="2", shape="curve"))
    ada.submit(doubling(double="x + 2", half="x / 4", shape="square"))
    with_secrets.grade()
    told = [
        json.dumps([reply.json["summary"], reply.json["notes"], reply.json["marks"]])
        for reply in (ada.receipt(1), bob.receipt(2))
    ]
    assert told[0] == told[1] and set(ada.marks(1).values()) == {("to_review", None)}
    marks = {mark["id"]: mark for mark in ada.receipt(3).json["marks"]}
    assert "`double(3)` returned `5`" in marks["double"]["feedback"] and marks["double"]["verdict"] == "wrong"
    assert "not among the options" in marks["shape"]["feedback"] and "half(4)" in marks["halving"]["feedback"]
    assert with_secrets.totals()["Bob Brown", "two"][0] == "2"  # For the public test, and for counting letters rightly.


@pytest.mark.slow
def test_no_byte_for_a_student_holds_a_hidden_case_until_it_is_published(with_secrets, tmp_path):
    ada, bob, lee = map(with_secrets.user, ("a1", "b2", "Lee"))
    telling = doubling(
        "seen.append(x) or 6", half="seen.append(x) or print(x) or 2", before="seen = []", after="print(seen)"
    )
    ada.submit(telling), bob.submit(telling)
    with_secrets.grade()
    with_secrets.user("Max").get("/review/answer/1/why").press("Save and go on", score="1", comment="canary-comment")

    def all_for(user, number):
        paths = ["/", f"/receipt/{number}", "/exercise/doubling/feedback", "/exercise/doubling/notebook?with_data"]
        (folder := tmp_path / "seen").mkdir(exist_ok=True)
        for at, content in enumerate([user.receipt(number).data, *(user.client.get(path).data for path in paths)]):
            (folder / str(at)).write_bytes(content)
        (folder / "stub.ipynb").write_bytes(user.client.get("/exercise/doubling/notebook").data)
        everything = b"".join(everything_in(folder)).decode(errors="replace")
        return [
            canary for canary in (HIDDEN_CASE, HIDDEN_TEST, "canary-comment", "Because it is") if canary in everything
        ]

    assert all_for(ada, 1) == [] and "[4]" in ada.get("/receipt/1").text
    lee.post("/lead/student/2/two", until=in_days(4).isoformat())
    lee.publish("two")
    assert all_for(ada, 1) == [HIDDEN_CASE, HIDDEN_TEST, "canary-comment"]
    assert "since its marks are published" in ada.submit(doubling()).json["error"]
    assert all_for(bob, 2) == [] and bob.submit(doubling()).status_code == 201


def test_a_query_comes_to_review_and_its_reply_and_the_new_mark_come_back(term):
    ada, marker = term.user("a1"), term.user("Max")
    ada.submit(sums(largest=4))
    term.grade()
    assert ada.post("/exercise/sums/query", question="largest", text="Why?").status == 403
    term.user("Lee").publish("one")
    page = ada.get("/exercise/sums/feedback").press("Send the query", nth=1, text="<b>Four</b> is the last.")
    assert "<b>Four</b> is the last. It is waiting for a reply" in page.text
    assert ada.post("/exercise/sums/query", question="largest", text="Again.").status == 400
    assert "wait for a reply: 1" in marker.get().text and "<b>Four</b>" in marker.get("/review/answer/1/largest").text
    page = marker.get("/review/answer/1/largest").press("Save and go on", score="1", comment="A fair reading.")
    assert "Max replied: You have a point." in page.press("Send the reply", reply="You have a point.").text
    assert "1 query has a reply" in ada.get().text
    text = ada.get("/exercise/sums/feedback").text
    assert "7 of 10 points" in text and "The reply: You have a point." in text


def test_staff_see_who_has_handed_in_and_what_the_class_is_stuck_on_and_find_anybody(term):
    for name in ("a1", "b2"):
        term.user(name).submit(sums(largest="min(numbers)"))
    marker = term.user("Max")
    assert "2 of 3 handed in" in marker.get().text and "being graded" in marker.get("/staff/assignment/one").text
    term.grade()
    text = marker.get("/staff/assignment/one").text
    assert "2 × largest" in text and "Not handed in (1) Cy Żółć" in text
    for typed, found in (("zo", "Cy Żółć"), ("LOVELACE, ada", "Ada Lovelace"), ("b2", "Bob Brown")):
        assert [each.text for each in marker.get(f"/staff/students?q={typed}").soup.select("section a")] == [found]


@pytest.mark.slow
def test_a_stub_fetches_its_data_without_a_link_and_nothing_else(tmp_path, runner):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "n.txt").write_text("3")
    (tmp_path / "data" / "key.txt").write_text("canary")
    with Term(tmp_path, runner, "", sums=f'# %%\nexercise(data=["n.txt"], private=["key.txt"])\n{SUMS}') as term:
        ada = term.user("a1")
        stub = ada.client.get("/exercise/sums/notebook").text
        files, stranger = stub.partition('url=\\"http://localhost')[2].partition("\\")[0], term.app.test_client()
        assert ada.token not in stub and stranger.get(f"{files}data/n.txt").text == "3"
        assert zipfile.is_zipfile(io.BytesIO(stranger.get(f"{files}vendor/grader-kit.zip").data))
        for path in (f"{files}data/key.txt", f"{files}sums.ipynb", f"{files}../../sums.bundle", "/files/é/data/n.txt"):
            assert stranger.get(path).status_code == 404
        assert ada.submit(sums()).status_code == 201 and not (term.out / "totals.csv").exists()
