"""Zips and sheets in the forms that an LMS gives them. Every student here is made up."""

import csv
import io
import zipfile


def zip_of(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def csv_of(rows, **options):
    text = io.StringIO()
    csv.writer(text, **options).writerows(rows)
    return text.getvalue()


def rows_in(path):
    return list(csv.reader(io.StringIO(path.read_text("utf-8-sig"), newline="")))


class Canvas:
    name, column = "canvas", 6

    @staticmethod
    def entry(student, number, file="hw.ipynb"):
        first, last = student.lower().split()
        return f"{last}{first}_{number}_{50000 + number}_{file}"

    @staticmethod
    def sheet(students):
        return [
            ["Student", "ID", "SIS User ID", "SIS Login ID", "Section", "Quiz (76)", "Errors (77)", "Current Score"],
            ["", "", "", "", "", "", "Manual Posting", ""],
            ["    Points Possible", "", "", "", "", "5.00", "34.00", "(read only)"],
            *([", ".join(name.split()[::-1]), str(n), f"00{n}9", f"u{n}", "A", "EX", "", ""] for n, name in students),
            ["Student, Test", "999", "", "", "A", "", "", ""],
        ]


class Moodle:
    name, column = "moodle", 4

    @staticmethod
    def entry(student, number, file="hw.ipynb"):
        return f"{student}_{number}_assignsubmission_file/{file}"

    @staticmethod
    def sheet(students):
        return [
            [
                *("Identifier", "Full name", "Email address", "Status", "Grade", "Maximum Grade"),
                *("Grade can be changed", "Last modified (grade)", "Feedback comments"),
            ],
            *(
                [f"Participant {n}", name, f"u{n}@example.org", "Submitted for grading", "", "34.00", "Yes", "-", ""]
                for n, name in students
            ),
        ]

    @staticmethod
    def german_sheet(*students):
        """Each student is a number, a name and a status. The grade item shows no decimals."""
        headings = ["ID", "Vollständiger Name", "E-Mail-Adresse", "Status", "Bewertung", "Bestwertung"]
        headings += ["Bewertung kann geändert werden", "Zuletzt geändert (Abgabe)", "Zuletzt geändert (Bewertung)"]
        date = "Freitag, 10. Oktober 2025, 10:22"
        return [
            headings,
            *(
                [f"Teilnehmer/in{n}", name, f"u{n}@example.org", status, "", "10", "Ja", date, "-"]
                for n, name, status in students
            ),
        ]
