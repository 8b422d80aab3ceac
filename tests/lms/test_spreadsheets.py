"""Rosters and LMS gradebooks, as spreadsheets save them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader.common.base import GraderError
from grader.gradebook.intake.groups import read_groups
from grader.gradebook.intake.identities import Directory
from grader.gradebook.intake.rosters import Person, read_class_sheet, read_roster
from grader.gradebook.intake.senders import senders as senders_of
from grader.lms import moodle
from grader.lms.interface import Sender
from tests.support.lms_downloads import Canvas, Moodle, csv_of

ROWS = [["Name", "ID"], ["Zoë Müller", "1001"], ["Roe, Sam", "1002"]]
PEOPLE = [Person("Zoë Müller", ("1001",)), Person("Roe, Sam", ("1002",))]


@given(
    delimiter=st.sampled_from(",;\t"),
    newline=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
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


@pytest.mark.parametrize("read", [read_roster, read_groups])
@pytest.mark.parametrize(
    ("name", "encoding"),
    [
        *(("Łukasz Żak", "cp1250"), ("山田 太郎", "shift_jis"), ("Zoë Müller", "mac_roman"), ("Zoë Müller", "cp1252")),
        *(("Иван Петров", "cp1251"), ("王小明", "gbk"), ("山田 太郎", "iso2022_jp"), ("Zoë Müller", "utf-16-le")),
    ],
)
def test_an_old_encoding_is_refused_and_the_way_on_gives_the_right_name(tmp_path, read, name, encoding):
    path, text = tmp_path / "class.csv", f"group,name\nA,{name}\n"
    path.write_bytes(text.encode(encoding))
    with pytest.raises(GraderError, match=r"UTF-8.*save it as CSV UTF-8"):
        read(path)
    path.write_bytes(text.encode("utf-8-sig"))
    assert [each.name for each in read(path)] == [name]


CLASS = [Person(name, (str(n),)) for n, name in enumerate(["Doe, Alex", "Sam Roe", "van der Berg, Kim", "Lee Moe"], 1)]


def placed(path, text):
    """Each group's members by id, and what is said of those who are left out."""
    path.write_text(text, "utf-8")
    directory = Directory(CLASS, read_groups(path))
    groups = {name: "".join(each.ids[0] for each in people) for name, people in directory.groups.items()}
    return groups, directory.unplaced


@pytest.mark.parametrize(
    "text",
    [
        'group,name\nA,"Alex Doe, Sam Roe"\nB,"van der Berg, Kim"\nB,Lee Moe\n',
        'group,members\nA,"Doe, Alex, Roe, Sam"\nB,"van der Berg, Kim and Lee Moe"\n',
        'group,id\nA,"1, 2"\nB,3/4\n',
        'team,name\nA,"Doe, Alex\nSam Roe"\nB,3 & 4\n',
        "team,members\nA,Alex Doe,Sam Roe\nB,3,4\n",
        "team,name\nA,Alex Doe,Sam Roe\nB,3,4\n",
        "Team,Team members,,\nA,Alex Doe,Sam Roe,-\nB,3,4,\n",
        "Team,Name,Partner\nA,Alex Doe,Sam Roe\nB,3,4\n",
        "Team no.,Leader,Member 2\nA,Alex Doe,Sam Roe\nB,3,4\n",
        "Team,First member,2nd member\nA,1,2\nB,3,4\n",
        'group,name,id\nA,"Alex Doe, Sam Roe",1\nB,"Berg, Kimberly",3\nB,Lee Moe,4\n',
        "Group,Name,Members\nA,The Owls,1; 2\nB,The Cats,3; 4\n",
        "name,id,group\nAlex Doe,1,A\nSam Roe,2,a\nKim van der Berg,3,B\nLee Moe,4,B\n",
    ],
)
def test_whole_teams_are_read_however_their_members_are_listed(tmp_path, text):
    assert placed(tmp_path / "groups.csv", text) == ({"A": "12", "B": "34"}, [])


@given(
    order=st.permutations(CLASS),
    spellings=st.lists(st.sampled_from(["{0} {1}", "{1}, {0}", "{2}"]), min_size=4, max_size=4),
    between=st.lists(st.sampled_from([", ", ",", "; ", " & ", " and ", "\n", " / ", ", and "]), min_size=3, max_size=3),
)
def test_a_team_in_one_cell_is_whole_in_any_spelling(tmp_path_factory, order, spellings, between):
    names = {"1": ("Alex", "Doe"), "2": ("Sam", "Roe"), "3": ("Kim", "van der Berg"), "4": ("Lee", "Moe")}
    typed = [form.format(*names[each.ids[0]], each.ids[0]) for each, form in zip(order, spellings, strict=True)]
    cell = "".join(name + gap for name, gap in zip(typed, [*between, ""], strict=True))
    path = tmp_path_factory.getbasetemp() / "groups.csv"
    assert placed(path, csv_of([["team", "members"], ["A", cell]])) == ({"A": "1234"}, [])


@pytest.mark.parametrize(
    "text",
    [
        "team,name\nA,Alex Doe\n,Sam Roe\nB,3\n,4\n",
        "team,name\nA,\n,Sam Roe\n,Alex Doe\n",
        'team,name\nA,Alex Doe\n"""",Sam Roe\nB,3\n"""",4\n',
        "name,team\n3,B\n4,B\nAlex Doe,A\nSam Roe,\n",
        "team,member 1,member 2\nA,3,4\n,Sam Roe,Alex Doe\n",
    ],
)
def test_a_team_that_is_named_only_on_its_first_row_is_refused(tmp_path, text):
    with pytest.raises(GraderError, match="no group beside Sam Roe"):
        placed(tmp_path / "groups.csv", text)


@pytest.mark.parametrize(
    ("text", "groups"),
    [
        ("team,name\nA,1\nnone,2\nNone,3\n", {"A": "1"}),
        ("name,canvas_user_id,group_name\nAlex Doe,1,A\nSam Roe,2,\n", {"A": "1"}),
        ("group,name,id,section,year\nTeam 1,Lee Moe,4,A,x\nTeam 1,Sam Roe,2,A,y\n", {"Team 1": "24"}),
    ],
)
def test_students_outside_a_team_are_put_in_none(tmp_path, text, groups):
    assert placed(tmp_path / "groups.csv", text) == (groups, [])


def test_a_member_who_cannot_be_placed_is_named(tmp_path):
    groups, unplaced = placed(tmp_path / "groups.csv", 'team,members\nA,"1, Sam Rowe, Lee Moe"\nB,"Poe, Jo; 3; 4"\n')
    assert groups == {"A": "1", "B": "3"}
    assert unplaced == [
        "Sam Rowe, of A, matches nobody in the class",
        "Poe, Jo, of B, matches nobody in the class",
        "Lee Moe (4) is in A and in B",
    ]
    groups, unplaced = placed(tmp_path / "groups.csv", "team,name\nA,1\nA,2\n-,3\n-,4\n")
    assert (groups, unplaced) == ({"A": "12"}, [f"{each} has no group beside their name" for each in "34"])


@pytest.mark.parametrize(
    ("file", "sure", "candidates"),
    [
        ("team_3_2_8_a.ipynb", "", "32"),
        ("team_3_2_text.html", "", "32"),
        ("team_1_1001_50002_a.ipynb", "", "10011"),
        ("team_7_2_8_a.ipynb", "", "2"),
        ("team_3_LATE_1001_50002_a.ipynb", "1001", ""),
        ("team_3_9_8_a.ipynb", "3", ""),
        ("roesam_3_2_8_a.ipynb", "3", ""),
        ("doealex_3_50002_a.ipynb", "", "23"),
    ],
)
def test_a_canvas_name_gives_one_student_only_if_nothing_points_to_another(file, sure, candidates):
    names = {"1": "Moe, Lee", "2": "Doe, Alex", "3": "Roe, Sam", "1001": "Poe, Kim"}
    directory = Directory([Person(name, (number,), lms="canvas") for number, name in names.items()])
    (match,) = directory.match(senders_of([(file,)], {}), {}).values()
    assert ["".join(one.ids[0] for one in each) for each in (match.people, match.candidates)] == [sure, candidates]


# The word before a participant's number, the heading, and the words for submitted, late, a draft and an extension.
LANGUAGES = [
    ("Participant ", "Status", "Submitted for grading", "1 day 2 hours late", "Draft (not submitted)", "Until: {}"),
    ("Teilnehmer/in", "Status", "Zur Bewertung abgegeben", "5 Minuten zu spät", "Entwurf (nicht abgegeben)", "Bis: {}"),
    ("Participant", "Statut", "Remis pour évaluation", "En retard de 2 jours", "Brouillon (non remis)", "Au : {}"),
    ("Participante", "Estado", "Submetido para avaliação", "'3 horas' atrasado", "Em curso (não submetido)", "Até {}"),
    ("参与人", "状态", "已提交请评分", "迟2 小时", "草稿\uff08未提交\uff09", "延期到\uff1a{}"),
    ("Uczestnik", "Nieznany", "Przesłane do oceny", "2 godz. po terminie", "Wersja robocza (nie przesłano)", "Do {}"),
]


@given(
    language=st.sampled_from(LANGUAGES),
    states=st.lists(st.tuples(st.booleans(), st.booleans(), st.booleans()), min_size=1, max_size=3),
    most=st.sampled_from(["10", "10,00", "10.00", "10,0"]),
    grade=st.sampled_from(["", "7,5", "10"]),
    details=st.sampled_from([[], ["Zoë Müller"], ["Zoë Müller", "z@example.org"], ["Zoë Müller", "", "77"]]),
    team=st.sampled_from([[], ["1"], ["Team 2"]]),
    comment=st.sampled_from([[], [""], ["5"]]),
)
def test_a_worksheet_is_read_by_its_structure_in_any_language(
    tmp_path_factory, language, states, most, grade, details, team, comment
):
    word, heading, submitted, late, draft, extension = language
    rows = [["X", *"Y" * len(details), heading, *"T" * len(team), "G", "M", "C", "L", *"F" * len(comment)]]
    for number, (is_late, is_draft, is_extended) in enumerate(states, 11):
        parts = [draft if is_draft else submitted, *[late] * is_late, *[extension.format("1.2.2026")] * is_extended]
        rows.append([f"{word}{number}", *details, " - ".join(parts), *team, grade, most, "Ja", "-", *comment])
    path = tmp_path_factory.getbasetemp() / "worksheet.csv"
    path.write_text(csv_of(rows), "utf-8")
    people, column = read_roster(path), moodle.grade_column(read_class_sheet(path), None)
    assert (rows[0][column.at], column.points) == ("G", 10)
    assert [(each.ids, each.lms) for each in people] == [((str(11 + n),), "moodle") for n in range(len(states))]
    assert [(each.late, each.is_draft) for each in people] == [each[:2] for each in states]


def test_a_worksheet_on_a_scale_takes_no_points(tmp_path):
    rows = Moodle.german_sheet((1, "Ada One", "Zur Bewertung abgegeben"))
    rows[0][5], rows[1][5] = "Skala", "1\n2\n3"
    (tmp_path / "sheet.csv").write_text(csv_of(rows), "utf-8")
    assert read_roster(tmp_path / "sheet.csv")[0].ids[0] == "1"
    with pytest.raises(GraderError, match="on a scale"):
        moodle.grade_column(read_class_sheet(tmp_path / "sheet.csv"), "Bewertung")
