"""Review shows an answer itself, its code and why it waits, and shows no name while names are hidden."""

import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from grader.common.base import Cell
from grader.common.results import Mark
from grader.common.run_protocol import Answer, Run
from grader.execution.client.outputs import PLOTLY, to_output
from grader.gradebook.store import Gradebook
from grader.grading.answer_views import answer_views
from grader.marking.answer_cells import answer_cells
from grader.notebooks.dataflow.statements import Flow
from grader.values.conversion import capture, content_of
from grader.values.display import show
from grader.web.reports.feedback_notebook import feedback_notebook
from grader.web.reports.plotly_json import safe_figure
from tests.support.imported_notebooks import as_bytes, cell
from tests.support.marking_team import Day, reviewing, work
from tests.support.notebooks import write_course

IMPORTS = "import numpy as np, pandas as pd, matplotlib.pyplot as plt, plotly.express as px\nx = np.arange(5.0)"
ANSWERS = {
    "table": "table = pd.DataFrame(np.arange(2220).reshape(370, 6), columns=list('abcdef'))",
    "bars": "bars = px.bar(x=['north', 'south'], y=[3, 5])",
    "curve": "curve, ax = plt.subplots()\nax.plot(x, x**2)",
}
SOLUTION = f"# %%\n{IMPORTS}\n" + "".join(
    f"# %%\n### BEGIN SOLUTION\n{source}\n### END SOLUTION\nask({name!r})\n" for name, source in ANSWERS.items()
)
LINKED = '<a href="https://example.org">Sales</a>'


def notebook(**answers):
    parts = [part for name, each in (ANSWERS | answers).items() for part in (*each.split("\n\n"), f'check("{name}")')]
    return as_bytes([cell(each) for each in (IMPORTS, *parts)], grader={"exercise": "hw"})


@pytest.fixture(scope="module")
def graded(tmp_path_factory, runner):
    shown = notebook(
        table=f"unused = 1\n\n{ANSWERS['table']}\n\ntable['f'] = '<b>bold</b>'",
        bars=f"bars = px.bar(x=['north', 'south'], y=[3, 9], title={LINKED!r})\n\nbars.show(renderer='colab')",
    )
    unshown = notebook(curve="curve, ax = plt.subplots()\n\nax.plot(x, x**3);")
    with Day(tmp_path_factory.mktemp("seen"), runner) as day:
        write_course(day.folder, hw=SOLUTION)
        day.grade(files={"subs/ada/hw.ipynb": shown, "subs/bob/hw.ipynb": unshown})
        yield day


@pytest.mark.slow
def test_a_table_is_shown_whole_with_the_code_that_makes_it(graded):
    page = graded.marker().open("ada", "table")
    rows = page.soup.select("#answer .view tbody tr")
    assert len(rows) == 370 and [each.text for each in rows[-1]][-2:] == ["2218", "<b>bold</b>"]
    assert "table['f'] =" in page.text and "unused" not in page.text
    assert "import numpy" in page.soup.select_one("#earlier").text


def test_a_figure_is_shown_though_the_notebook_never_displayed_it(graded):
    ann = graded.marker()
    assert ann.open("bob", "curve").soup.select_one(".view img")["src"].startswith("data:image/png")
    assert "south" in ann.get(ann.open("bob", "bars").soup.select_one(".view iframe")["src"]).soup.decode()
    displayed = ann.open("ada", "curve").soup
    assert displayed.select(".cell img") and not displayed.select(".view")


def test_a_feedback_notebook_has_the_plotly_figure(graded):
    ann = graded.marker()
    current = ann.review.service.current_result(ann.row("ada"))
    with Gradebook.open(graded.out) as book:
        cells = json.loads(feedback_notebook(book, current))["cells"]
    (figure,) = (
        each["data"][PLOTLY]
        for one in cells
        for each in one.get("outputs", ())
        if "data" in each and PLOTLY in each["data"]
    )
    assert figure["layout"]["title"]["text"] == "Sales"


@pytest.mark.slow
def test_a_plotly_figure_is_drawn_in_a_frame_that_reaches_nothing(graded, page):
    fetched, row = [], graded.marker().row("ada")
    page.on("request", lambda request: fetched.append(request.url))
    with reviewing(graded.folder) as address:
        for path in (f"answer/{row}/bars", f"notebook/{row}"):
            page.goto(address + path)
            page.locator("iframe").scroll_into_view_if_needed()
            figure = page.frame_locator("iframe")
            assert figure.locator(".gtitle").text_content() == "Sales"
            assert figure.locator(".bars .point").count() == 2 and not figure.locator("a, #problem:visible").count()
            assert page.frames[1].evaluate("window.origin") == "null"
    assert all(each.startswith(address) for each in fetched)


@pytest.mark.parametrize(
    ("value", "wanted"),
    [
        (list(range(5000)), "The first and the last 500 rows"),
        ({f"key {number}": number for number in range(40)}, "<th>key 39</th><td>39</td>"),
        ([(number, "a", None) for number in range(20)], "<td>19</td><td>a</td><td>None</td>"),
        ("word " * 100 + "end", "word end"),
    ],
)
def test_any_value_that_a_line_cuts_short_is_shown(value, wanted):
    mark = Mark("a", "wrong", 0, 1, answer=show(content_of(capture(value))))
    (view,) = answer_views([mark], [], Run({"a": Answer("a", capture(value))}), None)["a"]
    assert wanted in view.content


@pytest.mark.parametrize(
    ("sources", "failed", "own"),
    [
        (["n = int(input())", "other = 1", "a = 2 * n", "check('a')", "a = 0"], [0, 2], [0, 2]),
        (["a = 1", "a = [", "other = 1"], [1], [0, 1]),
        (["a = []", "for n in range(3):\n    a.append(n)", "other = 1", "print(a)"], [], [0, 1, 3]),
        (["other = 1", "def tested(): ...", "grader.check('a')"], [], [1]),
    ],
)
def test_an_answers_cells_are_those_that_make_it_show_it_or_failed_on_the_way(sources, failed, own):
    cells = [Cell("code", each) for each in sources]
    assert answer_cells(Mark("a", "error", 0, 1), cells, Flow.of(cells), failed).own == own


_NAMES = st.sampled_from(["data", "layout", "type", "source", "geojson", "text"])
_JSON = st.recursive(
    st.sampled_from([None, 1.5, float("nan"), "scattergl", "<A href='b'>c"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(_NAMES, inner, max_size=3),
)


@given(_JSON | st.fixed_dictionaries({"data": _JSON, "layout": _JSON}), st.sampled_from([PLOTLY, "text/html"]))
def test_whatever_a_kernel_calls_a_figure_gives_no_link_and_no_address(sent, kind):
    if (output := to_output("display_data", {"data": {kind: sent}})) and output.kind == "plotly":
        assert not re.search(r'href|"(source|geojson)": "', json.dumps(safe_figure(output.content)))


def test_an_answer_that_needs_a_line_which_fails_only_here_is_shown_with_it_and_equals_no_other(day):
    def asking(step):
        cells = json.loads(work(total="n + step"))["cells"]
        return as_bytes([cell("n = int(input())"), cell(f"step = {step}"), *cells], grader={"exercise": "hw"})

    day.grade(files={"subs/ada/hw.ipynb": asking(1), "subs/bob/hw.ipynb": asking(2), "subs/cy/hw.ipynb": asking(1)})
    page = day.marker().open("ada", "total")
    assert "input()" in page.soup.select_one("#reason").text
    assert all(each in page.soup.select_one("#answer").text for each in ("n = int(input())", "step = 1", "n + step"))
    assert "Add the numbers up" in page.soup.select_one("details.markdown").text
    page.press("Save and go on", score="2")
    assert [each["questions"][0]["score"] for each in day.results().values()] == [2, None, None]
    assert "equal answer" not in day.marker().open("cy", "total").text
    day.grade(files={"subs/ada/hw.ipynb": asking(3)})
    assert day.results()["ada"]["questions"][0]["stale"]


@pytest.mark.slow
def test_a_figure_that_cannot_be_compared_is_shown_with_the_reason_and_equals_no_other(day):
    def shaped(radius):
        return f"{ANSWERS['curve']}\nax.add_patch(plt.Circle((2, 5), {radius}))\nplt.close()"

    write_course(day.folder, hw=SOLUTION.replace(ANSWERS["curve"], shaped(1)))
    day.grade(files={f"subs/{name}/hw.ipynb": notebook(curve=shaped(2)) for name in ("ada", "bob")})
    page = day.marker().open("ada", "curve")
    assert "To be marked" in page.soup.select_one("#reason").text and "person" in page.soup.select_one("#reason").text
    assert page.soup.select(".view img") and "add_patch" in page.text and "equal answer" not in page.text


def test_no_page_has_a_name_or_a_files_name_while_names_are_hidden(day):
    day.put({"roster.csv": "name,id\nAda Quill,7001\nBob Stone,7002\nBob Stone,7003\n"})
    files = {
        "subs/Ada Quill/quill_first.ipynb": work("One.", below=[cell('student_id = "7001"')]),
        "subs/Ada Quill/quill_second.ipynb": work("Two."),
        "subs/Bob Stone/stone.ipynb": work("Three."),
    }
    day.grade(files=files, roster="roster.csv")
    ann = day.marker()

    def names_seen():
        waiting, texts = [f"{ann.root}?anonymous="], {}
        while waiting:
            if (path := waiting.pop()) not in texts:
                texts[path] = str((page := ann.get(path)).soup)
                assert page.status == 200, page.text
                links = (each["href"] for each in page.soup.select("a[href^='/']") if each.text != "Show names")
                waiting += links
        assert any("submission/" in each for each in texts) and any("notebook/" in each for each in texts)
        return {path: found for path, each in texts.items() if (found := re.findall(r"(?i)quill|stone|\b700\d", each))}

    assert "quill_first" in ann.get("doubts").text and not names_seen()
    assert "quill" not in ann.get("doubts?anonymous").press("Count").text
    ann.settle("It is Bob Stone")
    assert not names_seen()
