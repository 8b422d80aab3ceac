"""Equal wrong answers earn equal credit, and a person marks them all in one step that also holds for late work."""

import pytest

from tests.support.marking_team import work

CLASS = {"ada": "1 + 2 + 4", "bob": "7.0", "cy": "sum([3, 4])", "dee": "9", "eve": "6"}


@pytest.fixture
def ann(day):
    day.grade(files={f"subs/{name}/hw.ipynb": work(total=total) for name, total in CLASS.items()})
    return day.marker()


def totals(day):
    return {name: result["questions"][0]["score"] for name, result in day.results().items()}


def test_a_group_is_marked_in_one_step_which_holds_for_late_work_and_can_be_undone(day, ann):
    assert "may be at fault" in (day.out / "report.html").read_text("utf-8")
    ann.mark("cy", "0.5", "Alone.", question="total")
    page = ann.get("groups/hw/total")
    assert [each.text[:6] for each in page.soup.select("section h3")] == ["3 of 5", "1 of 5"]
    assert "total = " in page.soup.select_one("section .cell").text
    assert "from 0 to 2" in page.press("Give these points", score="3").text
    saved = page.press("Accept as right", comment="<b>Either</b> reading.")
    assert day.marker("ben").get("groups/hw/total").status == 200 and page.press("Accept as right").status == 409
    day.grade(files={"subs/fay/hw.ipynb": work(total="14 / 2")})
    assert totals(day) == {"ada": 2, "bob": 2, "cy": 0.5, "dee": 0, "eve": 2, "fay": 2}
    assert "&lt;b&gt;Either" in (day.out / "feedback" / "fay-hw.html").read_text("utf-8")
    assert "may be at fault" not in (day.out / "report.html").read_text("utf-8")
    saved.press("Undo")
    assert totals(day) == {"ada": 0, "bob": 0, "cy": 0.5, "dee": 0, "eve": 2, "fay": 0}


def test_a_groups_mark_is_in_doubt_once_the_points_change(day, ann):
    ann.get("groups/hw/total").press("Give these points", score="1")
    solution = day.folder / "solutions" / "hw.py"
    solution.write_text(solution.read_text().replace('"total", points=2', '"total", points=4'))
    day.grade()
    assert [name for name, result in day.results().items() if result.get("doubts")] == ["ada", "bob", "cy"]
    ann.settle("Scale the group's mark to 2")
    assert totals(day)["bob"] == 2 and not any(result.get("doubts") for result in day.results().values())


def test_classmates_with_the_same_wrong_value_share_the_credit_for_a_slip(day):
    day.edit(total="sum(n for n in range(50) if n % 3) / 8")
    (day.folder / "grader.toml").write_text("slip_credit = 0.25")
    day.grade(
        files={"subs/bob/hw.ipynb": work(total="eval('153.125')"), "subs/cy/hw.ipynb": work(total="eval('15.3')")}
    )
    assert totals(day) == {"bob": 0, "cy": 0}
    day.grade(files={"subs/ada/hw.ipynb": work(total="sum(n for n in range(50) if n + 3) / 8")})
    assert totals(day) == {"ada": 0.5, "bob": 0.5, "cy": 0}
