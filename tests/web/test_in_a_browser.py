"""The pages, and a team of markers on the real command, in a real browser."""

import re
import signal
import socket
import sys
import urllib.request
from urllib.parse import urldefrag, urlsplit

import pytest
from bs4 import BeautifulSoup
from hypothesis import given
from hypothesis import strategies as st

from grader.common.base import Output
from grader.web.reports import safe_html
from tests.support import rich_notebook
from tests.support.imported_notebooks import cell
from tests.support.marking_team import press, reviewing, work
from tests.support.notebooks import ROOT, by_student, grader, heed_signals, started, wait_until

CLASS = {f"subs/{each}/hw.ipynb": work(f"This is {each}'s.") for each in ("ada", "bob")}
OWN_MARKUP = re.compile(
    r"</?(a|b|p|div|span|code|pre|strong|em|img|math|table)\b|&(#\d+|\w+);|\{\{|\{%|\*\*\w|`|\\(frac|begin)"
)
SHOWN_TEXT = """() => {
    document.querySelectorAll(".source, pre, .markdown code, style, script").forEach((each) => each.remove());
    return document.body.textContent;
}"""


def links_of(server, count):
    return [server.stdout.readline().split()[-1] for _ in range(count + 1)][1:]


def score_of(day, student):
    return by_student(day.out)[student]["questions"][2]["score"]


@pytest.mark.slow
def test_two_markers_on_one_answer_while_grading_and_exporting_go_on(day, page):
    day.edit(rubric={"Names the sum": 1.5, "Gives a use": 0.5})
    day.grade(files=CLASS)
    with started("review", "--no-browser", "--marker", "Ann", "--marker", "Ben", cwd=day.folder) as server:
        try:
            ann, ben = page, page.context.new_page()
            for tab, link in zip((ann, ben), links_of(server, 2), strict=True):
                tab.goto(link)
                tab.click("a:text('why')")
            first, second = ann.inner_text("#student"), ben.inner_text("#student")
            assert {first, second} == {"ada", "bob"}
            press(ben, "Alt+ArrowDown")
            assert ben.inner_text("#student") == first and "Ann has this answer" in ben.inner_text("#colleague")
            ann.keyboard.type("12")
            assert ann.get_attribute("[name=score]", "placeholder") == "2"
            press(ann, "Enter")
            assert ann.inner_text("#student") == second
            ben.keyboard.type("2cOnly 1 use.")
            press(ben, "Enter")
            assert "Ann has changed this mark" in ben.inner_text("#status") and "2 of 2" in ben.inner_text("#theirs")
            assert ben.input_value("[name=comment]") == "Only 1 use."
            wait_until(lambda: score_of(day, first) == 2)
            ben.click("text=Save mine in its place")
            wait_until(lambda: score_of(day, first) == 0.5)

            day.put({"subs/cy/hw.ipynb": work("Slow.", below=[cell("import time; time.sleep(2)")])})
            with started("grade", "subs", cwd=day.folder) as grading:
                wait_until(lambda: "Not graded yet: 1" in ben.request.get(link).text() or grading.poll() is not None)
                ann.keyboard.press("Alt+i")
                ann.keyboard.type("-0.25")
                ann.keyboard.press("Tab")
                ann.keyboard.type("Too short")
                press(ann, "Enter")
                ann.keyboard.type("1")
                press(ann, "Enter")
                assert day.export() == {first: 70, second: 85}
                assert grading.wait() == 0
            ann.goto(link)
            assert "1 of 3 to mark" in ann.inner_text("main")
        finally:
            server.terminate()


@pytest.mark.slow
def test_a_marker_changes_only_what_they_mean_to(day, page):
    equal, others = ("ada", "bob", "cy", "dee"), ("eve", "fay")
    day.grade(files={f"subs/{each}/hw.ipynb": work(each if each in others else "Same.") for each in equal + others})
    rows = {each: day.marker().row(each) for each in equal + others}

    def scores(*students):
        results = day.results()
        return [results[each]["questions"][2]["score"] for each in students]

    with reviewing(day.folder) as address:

        def mark(student, keys, comment=""):
            page.goto(f"{address}answer/{rows[student]}/why")
            page.keyboard.type(keys)
            page.fill("[name=comment]", comment)
            press(page, "Enter")

        mark("ada", "1", "For all: `sum` is $x^2$.")
        assert page.locator("#status code, #status math").count() == 2
        mark("ada", "2", "Only for Ada.")
        assert scores(*equal) == [2, 1, 1, 1]
        page.goto(f"{address}answer/{rows['bob']}/why")
        page.click("text=Remove the mark")
        page.wait_for_selector("text=An equal answer has this mark")
        assert scores(*equal) == [2, None, 1, 1]
        assert [page.input_value(f"[name={each}]") for each in ("score", "comment")] == [
            "1",
            "For all: `sum` is $x^2$.",
        ]

        page.goto(f"{address}rubric/hw/why")
        for points, words in (("1", "Vague"), ("0.5", "Long")):
            page.locator("[name=points]").last.fill(points)
            page.locator("[name=text]").last.fill(words)
            press(page, "Enter")
        mark("eve", "1")
        page.goto(f"{address}rubric/hw/why")
        for row, points in enumerate(("-0.5", "-1")):
            page.locator("[name=points]").nth(row).fill(points)
        press(page, "Enter")
        assert "changed 2 items. Marks that moved: 1." in page.inner_text("#status")
        mark("fay", "1")
        assert scores(*others) == [1.5, 1.5]
    page.goto((day.out / "feedback/cy-hw.html").as_uri())
    assert page.locator("#q-why .text code, #q-why .text math").count() == 2


@pytest.mark.slow
def test_a_key_never_changes_its_meaning_unseen(day, page):
    day.grade(files={f"subs/s{number}/hw.ipynb": work(f"Answer {number}.") for number in range(7)})

    def mark(keys):
        student = page.inner_text("#student")
        page.keyboard.type(keys)
        press(page, "Enter")
        return day.results()[student]["questions"][2]["score"]

    with reviewing(day.folder) as address:
        page.goto(f"{address}next/hw/why")
        day.marker("ben").open("s0").press("Add", item_text="Vague", item_points="-0.25")
        assert mark("2") == 2 and "now has a rubric" in page.inner_text("#keys")
        assert mark("1") == 1
        page.keyboard.press("Escape")
        assert mark("1") == 1.75 and page.is_hidden("#keys")
        day.marker("ben").get("rubric/hw/why").edit_items(text={1: "Too long"})
        assert mark("0") == 0 and "look at item 1" in page.inner_text("#keys")
        for slip in ("1.5", "0"):  # The second ends the score 10.
            page.keyboard.type(slip)
            page.keyboard.press("Enter")
            assert "Not saved yet" in page.inner_text("#keys") and page.input_value("[name=score]") == ""
        page.uncheck("[name=items]")
        day.marker("ben").get("rubric/hw/why").press("Retire")
        assert mark("s1.5") == 1.5 and "no longer has rubric items" in page.inner_text("#keys")
        page.keyboard.type("1")
        assert page.input_value("[name=score]") == ""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's signals")
@pytest.mark.parametrize("ending", ["SIGHUP", "SIGKILL"])
def test_the_files_are_current_however_review_ends(day, ending):
    day.grade(files={"subs/ada/hw.ipynb": work()})
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with started("review", "--no-browser", cwd=day.folder, preexec_fn=heed_signals) as server:
        address = server.stdout.readline().split()[-1]
        page = direct.open(f"{address}next/hw/why")
        basis = BeautifulSoup(page.read(), "html.parser").select_one("[name=basis]")["value"]
        assert b"Saved" in direct.open(page.url, f"score=1.5&comment=Last+words&basis={basis}".encode()).read()
        (publisher,) = server.children()
        server.send_signal(getattr(signal, ending))
    wait_until(lambda: not publisher.is_running() or publisher.status() == "zombie")
    assert ",1.5" in (day.out / "grades.csv").read_text() and score_of(day, "ada") == 1.5
    assert "Last words" in (day.out / "feedback" / "ada-hw.html").read_text("utf-8")


@pytest.mark.slow
def test_links_outlast_a_restart_and_only_loopback_or_a_named_proxy_is_served(day, page):
    day.grade(files=CLASS)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
        assert "can't be used" in grader("review", "--port", port, cwd=day.folder, status=2).said
    assert "--url takes" in grader("review", "--url", "marking", cwd=day.folder, status=2).said
    with reviewing(day.folder, "--port", port) as first:
        assert page.request.get(first, headers={"Host": "marking.example.org"}).status == 403
    with reviewing(day.folder, "--port", port, "--url", "https://marking.example.org/hw") as public:
        assert public == f"https://marking.example.org/hw{urlsplit(first).path}"
        reply = page.request.get(
            f"http://127.0.0.1:{port}{urlsplit(public).path}", headers={"Host": "marking.example.org"}
        )
        assert f'href="{urlsplit(public).path}doubts"' in reply.text()
    with reviewing(day.folder, "--port", port, "--host", "127.0.0.2", "--new-links") as renewed:
        assert page.request.get(renewed).status == 200
        assert page.request.get(first.replace("127.0.0.1", "127.0.0.2")).status == 403


@pytest.mark.slow
def test_every_link_of_the_sample_class_leads_somewhere_and_no_page_shows_its_own_markup(tmp_path, page):
    grader("grade", ROOT / "data" / "sample_class", cwd=tmp_path)
    with reviewing(tmp_path) as address:
        waiting, ids, wanted = [(tmp_path / "grades" / "report.html").as_uri(), address], {}, set()
        while waiting:
            if (url := waiting.pop()) in ids:
                continue
            assert page.goto(url).ok, url
            ids[url] = page.evaluate("[...document.querySelectorAll('[id]')].map((each) => each.id)")
            for link in page.evaluate("[...document.links].map((each) => each.href)"):
                if link.startswith(("file:", address)) and "?" not in link:
                    wanted.add(urldefrag(link))
                    waiting.append(urldefrag(link).url)
            assert not OWN_MARKUP.search(page.evaluate(SHOWN_TEXT)), url
    assert [each for each in wanted if each.fragment and each.fragment not in ids[each.url]] == []
    assert {each.as_uri() for each in tmp_path.rglob("*.html")} <= ids.keys()
    assert any(each.fragment.startswith("cell-") for each in wanted)


@pytest.mark.slow
def test_a_notebook_looks_as_it_does_in_jupyter(day, page):
    rich = work(rich_notebook.ANSWER, below=map(cell, rich_notebook.CODE), attachments=rich_notebook.attachments())
    day.grade(files={"subs/ada/hw.ipynb": rich})
    page.set_viewport_size({"width": 360, "height": 740})
    fetched = []
    page.on("request", lambda request: fetched.append(request.url))
    with reviewing(day.folder) as address:
        for url, answer in (
            (f"{address}answer/1/why", "#answer"),
            ((day.out / "feedback/ada-hw.html").as_uri(), "#q-why"),
        ):
            page.goto(url)
            counts = {"strong": 1, "sub": 1, "math": 6, "mtable": 3, "mfrac[linethickness]": 1, "table": 1, "img": 3}
            assert {
                each: page.locator(f"{answer} > .markdown:not(.prompt) {each}").count() for each in counts
            } == counts
            shown = page.inner_text(f"{answer} > .markdown:not(.prompt)")
            assert all(each in shown for each in ("List<int>", "$5 and $6", "x<1", "# $x$")) and not re.search(
                r"[\\&|]", shown
            )
            assert page.evaluate("[...document.images].every((each) => each.naturalWidth > 0)")
            assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.locator(".output img").first.bounding_box()["width"] > 750
    assert page.locator(".output img[src^='data:image/svg']").count() == page.locator(".output mtable").count() == 1
    assert page.inner_text(".estimator") == "Ridge(alpha=2)"
    assert not OWN_MARKUP.search(page.evaluate(SHOWN_TEXT)) and not [each for each in fetched if ":9/" in each]


_PARTS = [
    *("<script>", "</script>", "<img src=x onerror=a>", "<svg onload=a>", "</svg>", "<style>", "<math>", "<mtext>"),
    *("[a](javascript:a)", '<a href="data:text/html,a">', '<p style="background:url(a)">', "![a](//a)", "<!--", "-->"),
    *("$", "$$", "\\text{", "}", "\\href{javascript:a}{", "`", "\n\n", '"', "<table>", "<img alt='<img src=\"a\">'>"),
]


@given(st.lists(st.sampled_from(_PARTS), max_size=12).map("".join))
def test_no_text_becomes_a_script_or_a_request(text):
    for shown in (safe_html.prose(text), safe_html.output(Output("html", text))):
        for tag in BeautifulSoup(shown, "html.parser").find_all():
            assert tag.name not in ("script", "style", "svg", "iframe") and not any(
                each.startswith("on") for each in tag.attrs
            )
            assert tag.get("src", "data:image/").startswith("data:image/") and tag.get("href", "http").startswith(
                "http"
            )
            assert "url" not in tag.get("style", "")
