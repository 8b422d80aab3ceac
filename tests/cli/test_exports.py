"""The right grade reaches the right student, in the form that the LMS takes."""

import io
import zipfile

import nbformat
import pytest
from bs4 import BeautifulSoup
from markdown_it import MarkdownIt

from grader.cli.commands.export import export
from grader.common.base import GraderError
from tests.support.imported_notebooks import cell
from tests.support.lms_downloads import Canvas, Moodle, csv_of, rows_in, zip_of
from tests.support.marking_team import SOLUTION, work
from tests.support.notebooks import grader, write_course

FULL, THIRD = work(""), work("", total=0)  # 20.4 and 6.8 of 34, with nothing to mark.


def download(day, entries, **options):
    day.grade("d.zip", files={"d.zip": zip_of(entries)}, **options)


@pytest.mark.parametrize("lms", [Canvas, Moodle])
def test_only_complete_marks_are_sent_and_no_other_row_or_assignment(day, lms):
    rows = lms.sheet([(n, f"Student Number{n}") for n in range(1, 7)])
    by_number = {n: next(row for row in rows if f"Number{n}" in row[0] + row[1]) for n in range(1, 7)}
    by_number[4][lms.column], by_number[6][lms.column] = "12.00", "EX"
    works = {1: FULL, 2: work(), 3: b"", 5: work("", 0, 0), 6: FULL, 9: FULL}
    download(day, {lms.entry(f"Student Number{n}", n): each for n, each in works.items()})
    day.export(rows, lms, as_numbers=False)
    by_number[1][lms.column], by_number[5][lms.column] = "20.4", "0"
    rows = [*rows[: 1 if lms is Moodle else 3], by_number[1], by_number[5]]
    assert day.sent == (rows if lms is Moodle else [[*row[:5], row[6]] for row in rows])
    causes = ["no row", "`why` is still to be marked", "unreadable", "nothing was handed in"]
    assert all(words in line for words, line in zip(causes, day.filled.outstanding, strict=True))


@pytest.mark.parametrize(("lms", "in_one_zip"), [(Canvas, False), (Canvas, True), (Moodle, False)])
def test_the_notebooks_of_one_assignment_add_up_in_its_column(day, lms, in_one_zip):
    write_course(day.folder, more=SOLUTION.format(total=6, why="how", points=9, rubric=""))  # 12 points, to hw's 5.
    more, unmarked = (work(why, name="how", exercise="more") for why in ("", "So."))
    handed_in = {1: (THIRD, more), 2: (FULL,), 3: (FULL, unmarked), 4: (FULL, b"{")}
    entries = {}
    for n, notebooks in handed_in.items():
        files = dict(zip(("hw.ipynb", "more.ipynb"), notebooks, strict=False))
        for file, content in ({"all.zip": zip_of(files)} if in_one_zip else files).items():
            entries[lms.entry(f"Student Number{n}", n, file)] = content
    download(day, entries)
    grades = day.export(lms.sheet([(n, f"Student Number{n}") for n in handed_in]), lms, exercises=["hw", "more"])
    assert list(grades.values()) == [34 * (1 + 3) / 17, 34 * 3 / 17]
    assert [each for each in day.filled.remarks if "Number2" in each and "no points for more" in each]
    assert "still to be marked" in day.filled.outstanding[0] and "Number4" in day.filled.outstanding[1]
    theirs = [content for name, content in day.feedback.items() if "number1" in name.lower()]
    assert len(zipfile.ZipFile(io.BytesIO(theirs[0])).namelist() if in_one_zip else theirs) == 2


@pytest.mark.slow
def test_an_export_tells_of_its_scale_and_a_blank_notebook_and_stops_once_the_solution_has_changed(day):
    download(day, {Canvas.entry("Ada One", 1): work("", total="...", rows="...")})
    day.put({"sheet.csv": csv_of(Canvas.sheet([(1, "Ada One")]))})
    command = ("export", "canvas", "sheet.csv", "--column", "Errors")
    said = grader(*command, cwd=day.folder).said
    assert "5 points of hw are scaled to the column's 34" in said and "One, Ada (1) (hw): Nothing is answered" in said
    day.edit(points=3)
    assert "the solution changed after hw was graded" in grader(*command, cwd=day.folder, status=2).said


def test_an_id_that_differs_never_matches_until_a_person_says_so(day):
    sheet = Canvas.sheet([(1, "Wei Li"), (2, "Alex Doe"), (3, "Alex Doe")])
    download(day, {"liwei_999_50001_hw.ipynb": FULL, "doealex_2_50002_hw.ipynb": FULL})
    assert day.export(sheet) == {"Doe, Alex": 20.4} and len(day.feedback) == 1
    day.grade("late", files={"late/Alex Doe/hw.ipynb": THIRD, "late/wli/hw.ipynb": THIRD})
    assert day.export(sheet) == {}
    ann = day.marker()
    ann.settle("It is Doe, Alex (3)")
    assert "no one student" in ann.get(f"submission/{ann.row('wli')}").press("Save", person="Alex Doe").text
    ann.get(f"submission/{ann.row('wli')}").press("Save", person="u1")
    ann.settle("It is nobody on the list")
    day.export(sheet)
    assert [row[-1] for row in day.sent[3:6]] == ["6.8", "20.4", "6.8"] and "There are none" in ann.get("doubts").text


def test_roster_names_are_on_every_page(day):
    day.put({"roster.csv": 'name,id\n"García, José",1004\n"王, 小明",1005\n'})
    download(day, {"garcajos_1004_50001_hw.ipynb": work(), "_1005_50002_hw.ipynb": work()}, roster="roster.csv")
    results, ann = day.results(), day.marker()
    for student, name in (("garcajos", "García, José"), ("1005", "王, 小明")):
        files = [day.out / each for each in ("grades.csv", "report.html", results[student]["page"])]
        assert all(name in each.read_text("utf-8") for each in files) and results[student]["name"] == name
        assert name in ann.open(student).text and name in ann.get("answers/hw/why").text
        assert name not in ann.get(f"answer/{ann.row(student)}/why?anonymous").text


@pytest.mark.parametrize("heading", ["Group", "Gruppe", "Unknown"])
def test_a_moodle_teams_grade_goes_to_its_members_and_never_to_its_numbers_owner(day, heading):
    sheet = Moodle.sheet([(11, "Ada One"), (12, "Bob A"), (13, "Cy Three"), (14, "Dee Four")])
    for row, group in zip(sheet, [heading, "Group A", "Group_B", "Group A", "Default group"], strict=True):
        row.insert(4, group)
    entries = {"Group A_12": FULL, "Group B_13": THIRD, "Default group": THIRD}
    download(day, {f"{name}_assignsubmission_file/hw.ipynb": each for name, each in entries.items()})
    grades = {f"Participant {n}": each for n, each in ((11, 20.4), (12, 6.8), (13, 20.4), (14, 6.8))}
    assert day.export(sheet, Moodle) == ({} if heading == "Unknown" else grades)
    assert day.feedback == {}  # 12 and 13 are in the other team, and the default group has no number.
    reasons = " ".join(day.filled.undelivered.values())
    assert heading == "Unknown" or all(each in reasons for each in ("Bob A (12)", "Cy Three (13)", "Default group"))


def test_a_moodle_teams_feedback_goes_back_where_no_version_could_give_it_to_another(day):
    sheet = Moodle.sheet([(11, "Ada One"), (12, "Bob Two"), (13, "Cy Three")])
    sheet = [[*row, group] for row, group in zip(sheet, ["Group", "A", "B", "C"], strict=True)]
    download(day, {Moodle.entry("A", 11): FULL, Moodle.entry("B", 7): FULL, Moodle.entry("C", 12): FULL})
    assert len(day.export(sheet, Moodle)) == 3
    assert list(day.feedback) == [Moodle.entry("A", 11, "feedback.html"), Moodle.entry("B", 7, "feedback.html")]
    assert list(day.filled.undelivered) == [day.results()["C"]["page"]]


@pytest.mark.parametrize(
    "groups",
    [
        "name,canvas_user_id,user_id,login_id,group_name\nAda One,1001,,u1001,Team 1\nBob Two,1002,,u1002,Team 1\n",
        "Teams for week 2\n\nGROUP;Member 1;Member 2\nTeam 1;One, Ada;u1002\n",
    ],
)
@pytest.mark.parametrize("entry", ["team_1_1001_50002_hw.ipynb", "oneada_1001_50002_hw.ipynb"])
def test_one_members_file_counts_for_a_listed_group(day, groups, entry):
    sheet = Canvas.sheet([(1001, "Ada One"), (1002, "Bob Two"), (1, "Cy Three")])
    day.put({"groups.csv": groups, "roster.csv": csv_of(sheet)})
    download(day, {entry: FULL}, roster="roster.csv", groups="groups.csv")
    assert day.export(sheet) == {"One, Ada": 20.4, "Two, Bob": 20.4} and list(day.feedback) == [entry]
    assert [each["student"] for each in day.results().values() if each["status"] == "missing"] == ["Three, Cy"]
    assert [row[1] for row in rows_in(day.out / "grades.csv") if row[3] == "graded"] == ["1001", "1002"]


def test_whoever_has_changed_teams_since_grading_is_held_back(day):
    def sheet(*groups):
        rows = Moodle.sheet([(11, "Ada One"), (12, "Bob Two"), (13, "Cy Three")])
        rows[1][3] = "Draft (not submitted)"
        return [[*row, group] for row, group in zip(rows, ["Group", *groups], strict=True)]

    day.put({"roster.csv": csv_of(sheet("A", "A", "B"))})
    download(day, {Moodle.entry("A", 1): FULL, Moodle.entry("B", 2): THIRD}, roster="roster.csv")
    assert day.export(sheet("B", "B", "A"), Moodle) == {}
    assert day.export(sheet("A", "B", "B"), Moodle) == {"Participant 11": 20.4, "Participant 13": 6.8}
    assert "group differs" in day.filled.outstanding[0] and "still a draft" in day.filled.remarks[0]


def test_a_rosters_lab_groups_share_no_grade(day):
    day.grade(files={"subs/ada/hw.ipynb": FULL, "r.csv": "name,group\nada,Monday\nbob,Monday\n"}, roster="r.csv")
    assert day.results()["bob"]["status"] == "missing"


def test_canvas_gets_notebooks_with_the_marks_beside_the_answers(day):
    attachments = {"a.png": {"image/png": "AAAA"}}
    entries = {
        "doealex_1001_50002_my_hw-1.ipynb": work("![](attachment:a.png)", 7, attachments=attachments),
        "anon_x7Kq2_50003_hw.ipynb": work("Mine.", below=[cell("print(1 / 0)")]),
        "roesam_1002_50004_export.zip": zip_of({"hw.ipynb": FULL}),
    }
    download(day, entries)
    day.marker().mark("doealex", "1", "Costs $5, *not* <b>$6</b>")
    day.marker().mark("anon_x7Kq2", "2")
    assert len(day.export(Canvas.sheet([(1001, "Alex Doe"), (1002, "Sam Roe")]))) == 2
    assert day.feedback.keys() == entries.keys()
    inner = zipfile.ZipFile(io.BytesIO(day.feedback.pop("roesam_1002_50004_export.zip"))).read("hw.ipynb")
    notebooks = [nbformat.reads(each.decode(), 4) for each in (*day.feedback.values(), inner)]
    for each in notebooks:
        nbformat.validate(each)
    sources = [each.source for each in notebooks[1].cells]
    assert "Doe, Alex: 2 of 5 points" in sources[0] and notebooks[1].cells[7].attachments == attachments
    card = sources[sources.index('check("total")\ncheck("rows")') + 1]
    assert "total: not right, 0 / 2" in card and "Your `total` is `7`" in card
    assert r"\*not\* \<b\>" in sources[sources.index('check("why")') + 1]


def test_a_feedback_notebook_marks_the_faulty_line(day):
    download(day, {"doealex_1001_50002_hw.ipynb": work(total="int('seven')")})
    day.marker().mark("doealex", "1")
    day.export(Canvas.sheet([(1001, "Alex Doe")]))
    cells = nbformat.reads(day.feedback["doealex_1001_50002_hw.ipynb"].decode(), 4).cells
    marked = [line for each in cells for line in each.source.splitlines() if "◀" in line]
    assert marked == ["total = int('seven')  # ◀ see the feedback on total"]


def test_a_feedback_notebook_needs_no_trust_to_show_drawings_and_keeps_a_comment_as_it_was_typed(day):
    drawing = cell("from IPython.display import SVG\nSVG('<svg><circle r=\"9\"/></svg>')")
    comment = [
        "- 1 for the units",
        "+ 1 for the sum",
        "2) and 7. too",
        "3. Is it $$5?",
        "---",
        r"\(x\) in C:\_a",
        "&lt;",
    ]
    download(day, {"doealex_1001_50002_hw.ipynb": work(below=[drawing])})
    day.marker().mark("doealex", "1", "\n    ".join(comment))
    day.export(Canvas.sheet([(1001, "Alex Doe")]))
    (cells,) = (nbformat.reads(each.decode(), 4).cells for each in day.feedback.values())
    (shown,) = (output.data for each in cells for output in each.get("outputs", ()) if "data" in output)
    assert 'src="data:image/svg+xml;base64,' in shown["text/html"]
    (card,) = (each.source for each in cells if "for the units" in each.source)
    page = BeautifulSoup(MarkdownIt().render(card), "html.parser")
    assert [each.text for each in page.select("blockquote > p")][2:] == comment
    assert [each.text for each in page.select("code")] == ["$$", "\\("]


@pytest.mark.parametrize(
    ("possible", "grade"), [("1,000", "600"), ("1,000.00", "600"), ("1.000,00", "600"), ("2,50", "1,5")]
)
def test_points_possible_with_separators(day, possible, grade):
    sheet = Canvas.sheet([(1001, "Alex Doe")])
    sheet[2][6] = possible
    download(day, {Canvas.entry("Alex Doe", 1001): FULL})
    day.export(sheet)
    assert day.sent[3][-1] == grade and day.sent[2][-1] in ("1000", "1000.00", "1000,00", "2,50")


def test_a_column_is_never_taken_for_one_whose_number_goes_on(day):
    sheet = Canvas.sheet([(1001, "Alex Doe")])
    download(day, {Canvas.entry("Alex Doe", 1001): FULL})
    sheet[0][5:7] = "Homework 1.5 (1)", "Homework 10: Errors (77)"
    for column in ("Homework 1", None):
        with pytest.raises(GraderError, match=r"--column: 'Homework 1.5 \(1\)' or 'Homework 10"):
            day.export(sheet, column=column)
    assert day.export(sheet, column="homework 10") == {"Doe, Alex": 20.4}


@pytest.mark.parametrize("word", ["Teilnehmer/in", "Participante", "Deelnemer", "参加者"])
def test_a_localised_worksheet_keeps_its_separator_and_decimal_comma(day, word):
    header = "ID;Vollständiger Name;Status;Bewertung;Bestwertung;Zuletzt geändert (Bewertung)\r\n"
    rows = [f"{word}{n};Zoë Müller;Abgegeben;{{}};34,00;-\r\n" for n in (1, 12)]
    download(day, {Moodle.entry("Zoë Müller", 12): FULL})
    day.export("".join([header, *(each.format("") for each in rows)]).encode("utf-8-sig"), Moodle, as_numbers=False)
    assert day.filled.sheet == (header + rows[1].format("20,4")).encode("utf-8-sig")


def test_a_german_worksheet_with_a_whole_maximum_gives_its_grades_and_flags(day):
    sheet = Moodle.german_sheet(
        (1, "Ada One", "Zur Bewertung abgegeben - 2 Stunden 5 Minuten zu spät"),
        (2, "Bob Two", "Entwurf (nicht abgegeben)"),
    )
    day.put({"roster.csv": csv_of(sheet)})
    download(day, {Moodle.entry("Ada One", 1): FULL, Moodle.entry("Bob Two", 2): THIRD}, roster="roster.csv")
    assert day.export(sheet, Moodle) == {"Teilnehmer/in1": 6, "Teilnehmer/in2": 2}
    assert [each["late"] for each in day.results().values()] == [True, False]
    assert day.filled.remarks == ["Bob Two (2) is graded on what is still a draft."]
    for row, department in zip(sheet, ["Abteilung", "Physik", "Chemie"], strict=True):
        row.insert(2, department)
    sheet[0][4] = "Unbekannt"
    assert len(day.export(sheet, Moodle)) == 2 and "status column wasn't recognised" in day.filled.remarks[0]


def test_extra_credit_is_capped_for_moodle_alone_and_is_no_part_of_gradescopes_points(day, capsys):
    solution = day.folder / "solutions" / "hw.py"
    solution.write_text(solution.read_text().replace('ask("rows")', 'ask("rows", points=3, extra_credit=True)'))
    download(day, {Moodle.entry("Ada One", 1): FULL, Moodle.entry("Bob Two", 2): THIRD})
    students = [(1, "Ada One"), (2, "Bob Two")]
    assert day.export(Canvas.sheet([(n + 50, name) for n, name in students])) == {"One, Ada": 42.5, "Two, Bob": 25.5}
    assert day.export(Moodle.sheet(students), Moodle) == {"Participant 1": 34, "Participant 2": 25.5}
    assert day.filled.remarks == [
        "Ada One (1) has 42.5 with extra credit, and gets 34: Moodle takes no grade above the maximum."
    ]
    with pytest.raises(GraderError, match="no grade above 34"):
        export("moodle", day.folder / "sheet.csv", points=40, out=day.out)
    export("gradescope", course_folder=day.folder, out=day.out)
    assert "Set the autograder's points to 2." in capsys.readouterr().out


@pytest.mark.parametrize("lms", [Canvas, Moodle])
def test_a_sheet_from_a_spreadsheet_goes_back_in_a_form_that_the_lms_reads(day, lms):
    """Both take the first row for the header. Moodle refuses rows of another width, and Canvas reads no tabs."""
    download(day, {lms.entry("Ada One", 1): FULL})
    day.export(clean := lms.sheet([(1, "Ada One"), (2, "Bob Two")]), lms)
    expected = day.sent
    short = [row[:-1] if not row[-1] and any(row[:2]) else row for row in clean]
    day.export(csv_of([["Week 2"], [], *short, [""] * 3], delimiter="\t").encode("utf-16"), lms)
    assert day.sent == expected
    day.export(
        [row[::-1] for row in clean] if lms is Canvas else [clean[0], ["", "", "", "", "points"], *clean[1:]], lms
    )
    assert day.sent == expected and {len(row) for row in expected} == {len(expected[0])}


def test_a_file_name_with_two_readings_is_a_doubt_until_a_name_fits(day):
    sheet = Canvas.sheet([(2, "Ada One"), (3, "Bob Two"), (4, "Cy Three")])
    day.put({"roster.csv": csv_of(sheet), "groups.csv": "group,id\nTeam 3,2\nTeam 3,4\n"})
    download(day, {"team_3_2_8_a.ipynb": FULL}, roster="roster.csv")
    assert day.export(sheet) == {}
    assert "Two, Bob (3) or One, Ada (2)" in day.results()["team"]["doubts"][0]
    day.grade("d.zip", groups="groups.csv")
    assert day.export(sheet) == {"One, Ada": 20.4, "Three, Cy": 20.4}


@pytest.mark.parametrize("roster", [{}, {"roster": "roster.csv"}])
def test_members_in_one_cell_share_a_grade_and_one_who_matches_nobody_is_named(day, capsys, roster):
    sheet = Canvas.sheet([(1, "Ada One"), (2, "Bob Two"), (3, "Cy Three"), (4, "Dee Four"), (5, "Eve Five")])
    groups = 'team,members\nA,"Ada One, Bob Two"\nB,"Three, Cy; Dee Fuor"\nC,Eve Fvie & Fay Six\n'
    day.put({"roster.csv": csv_of(sheet), "groups.csv": groups})
    entries = {Canvas.entry("Ada One", 1): FULL, Canvas.entry("Cy Three", 3): THIRD}
    download(day, entries, groups="groups.csv", **roster)
    assert "Eve Fvie" in capsys.readouterr().err
    graded = [row[-1] for row in rows_in(day.out / "grades.csv") if row[3] == "graded"]
    assert ("Two, Bob" if roster else "Bob Two") in graded
    assert day.export(sheet) == {"One, Ada": 20.4, "Two, Bob": 20.4, "Three, Cy": 6.8}
    assert "Dee Fuor, of B, matches nobody" in day.filled.remarks[0]


def test_blind_marking_in_moodle_goes_by_the_number(day):
    sheet = [[row[0], *row[3:]] for row in Moodle.sheet([(1, ""), (2, "")])]
    download(day, {Moodle.entry("Participant", 2): FULL})
    assert day.export(sheet, Moodle) == {"Participant 2": 20.4}
