"""Rosters and LMS gradebooks, as spreadsheets save them."""

import pytest
from downloads import Canvas, Moodle, csv_of
from hypothesis import given
from hypothesis import strategies as st

from grader.intake.identities import Directory
from grader.intake.rosters import Person, read_groups, read_roster
from grader.lms.interface import Sender
from grader.model.base import GraderError

ROWS = [["Name", "ID"], ["Zoë Müller", "1001"], ["Roe, Sam", "1002"]]
PEOPLE = [Person("Zoë Müller", ("1001",)), Person("Roe, Sam", ("1002",))]


@given(
    delimiter=st.sampled_from(",;\t"),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    above=st.sampled_from([[], [["Class list, autumn"], []], [["", ""]]]),
    case=st.sampled_from([str.upper, str.lower, " {} ".format]),
    gap=st.sampled_from([[], [[]], [["", ""]]]),
    turn=st.sampled_from([1, -1]),
)
def test_a_roster_reads_alike_however_it_was_saved(
    tmp_path_factory, delimiter, newline, encoding, above, case, gap, turn
):
    rows = [row[::turn] for row in (*above, list(map(case, ROWS[0])), ROWS[1], *gap, ROWS[2], *gap)]
    path = tmp_path_factory.getbasetemp() / "roster.csv"
    path.write_bytes(csv_of(rows, delimiter=delimiter, lineterminator=newline).encode(encoding))
    assert read_roster(path) == PEOPLE


@pytest.mark.parametrize(
    ("text", "first"),
    [
        (csv_of(Canvas.sheet([(1001, "Alex Doe")])), Person("Doe, Alex", ("1001", "0010019", "u1001"), lms="canvas")),
        (csv_of(Moodle.sheet([(1001, "Alex Doe")])), Person("Alex Doe", ("1001", "u1001@example.org"), lms="moodle")),
        ("Last Name,First Name,Username\nDoe,Alex,adoe\n", Person("Alex Doe", ("adoe",))),
        ("OrgDefinedId,Last Name,First Name\n#77,Doe,Alex\n", Person("Alex Doe", ("77",))),
        ("id,name,a,b,c\ns1001,Alex Doe,,,\n", Person("Alex Doe", ("s1001",))),
        (f"name,id\n{'王小明欧阳' * 8},7\n", Person("王小明欧阳" * 8, ("7",))),
        ("ada\n", Person("ada")),
    ],
)
def test_each_kind_of_roster(tmp_path, text, first):
    (tmp_path / "roster.csv").write_text(text, "utf-8")
    assert read_roster(tmp_path / "roster.csv") == [first]


@pytest.mark.parametrize(
    ("content", "words"), [(b"PK\3\4", "save it as CSV"), (b"a,b\n1,2\n", "header row"), (b"name\n", "no students")]
)
def test_a_file_that_is_no_roster_is_refused_with_the_cause(tmp_path, content, words):
    (tmp_path / "roster.csv").write_bytes(content)
    with pytest.raises(GraderError, match=words):
        read_roster(tmp_path / "roster.csv")


@pytest.mark.parametrize(
    ("text", "words"), [("name\nada\n", "names the groups"), ("name,team\nada,A\nada,B\n", "in both A and B")]
)
def test_a_list_of_groups_that_cannot_be_used_is_refused(tmp_path, text, words):
    (tmp_path / "groups.csv").write_text(text)
    with pytest.raises(GraderError, match=words):
        read_groups(tmp_path / "groups.csv")


def matched(people, senders):
    found = Directory(people).match(senders, {})
    return {key: people.index(each.people[0]) for key, each in found.items() if each.people}


def test_nobody_is_matched_by_a_name_that_two_share():
    people = [Person("Doe, Alex", ("1",)), Person("Doe, Alex", ("2",)), Person("Müller, Zoë", ("3",))]
    senders = [Sender("a", "doealex", "2", "canvas"), Sender("b", "Alex Doe"), Sender("c", "zoe_muller")]
    assert matched(people, senders) == {"a": 1, "c": 2}


def test_names_serve_where_a_roster_has_ids_of_another_kind():
    senders = [Sender("a", "Zoë Müller", "7", "moodle"), Sender("b", "Sam Roe", "8", "moodle")]
    assert matched(PEOPLE, senders) == {"a": 0, "b": 1}
    assert matched(PEOPLE, senders[:1]) == {}


_accounts = st.lists(st.tuples(st.sampled_from(["Li Wei", "Wei Li", "Al Doe"]), st.integers(1, 6).map(str)), max_size=5)


@given(_accounts, _accounts, st.sampled_from(["canvas", "moodle"]))
def test_on_an_lms_own_sheet_a_match_has_the_senders_id(listed, sending, lms):
    people = [
        Person(name, (number, str(7 - int(number))), lms=lms) for number, name in dict(map(reversed, listed)).items()
    ]
    senders = [Sender(number, name, number, lms) for name, number in sending]
    assert all(people[at].ids[0] == number for number, at in matched(people, senders).items())


def test_groups_whose_names_run_together_alike_stay_apart():
    people = [Person("Ada", group="Team 1-11"), Person("Bob", group="Team 11-1")]
    found = Directory(people).match([Sender("a", "Team 11-1"), Sender("b", "team111")], {})
    assert (found["a"].people, found["b"].people) == ((people[1],), ())


def test_somebody_who_was_on_no_list_is_found_once_they_are():
    sender = Sender("a", "roesam", "1002", "canvas")
    assert Directory(PEOPLE).match([sender], {"a": None})["a"].people == (PEOPLE[1],)
