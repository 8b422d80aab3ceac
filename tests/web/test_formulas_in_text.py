"""Formulas and code are set wherever people write them, and prices and all other text stay as they were typed."""

import pytest
from bs4 import BeautifulSoup
from hypothesis import given
from hypothesis import strategies as st

from grader.web.reports import safe_html
from grader.web.reports.text_spans import spans_in

FORMULAS = [r"2 \times 3 = 6 ", "2 + 2 ", " 2x ", "0.5 ", "x", r"\$5 \times 2", "3 ab = c ", r"1 \text{ or so} ", "-1 "]
PRICES = ["$5 and $6", "$5-$6", "5$ or 6$", "$5", "US$ 5 and US$ 6", "$.50, not $1,000", r"\$5", "($5)", "$5/$6", "5 $"]


def formulas_in(text):
    return [each.inner for each in spans_in(text) if each.kind in ("inline", "block")]


@pytest.mark.parametrize("formula", FORMULAS)
def test_a_formula_is_set_and_takes_nothing_else_of_its_paragraph(formula):
    text = f"So ${formula}$, which is **large**, and $y^2$ too."
    page = BeautifulSoup(safe_html.prose(text), "html.parser")
    assert formulas_in(text) == [formula, "y^2"] and len(page.select("math")) == 2 and page.strong.text == "large"


@pytest.mark.parametrize("price", PRICES)
def test_a_price_is_no_formula_and_hides_none(price):
    assert formulas_in(f"It costs {price} in all.") == []
    assert formulas_in(f"It costs {price} for each of $n$, or $2 n $ in all.") == ["n", "2 n "]


def test_a_comment_has_code_and_formulas_and_no_other_markup():
    page = BeautifulSoup(safe_html.remark("# Use `a<b`, ``x`y`` or $x^2$, *not* <b>2*3*4</b>.\n- \\$5"), "html.parser")
    assert [each.text for each in page.select("code")] == ["a<b", "x`y"] and page.select_one("math msup")
    assert page.text == "# Use a<b, x`y or x2, *not* <b>2*3*4</b>.\n- $5"


@given(
    st.lists(st.sampled_from([*"$`\\ \n1x<>{}", "$$", "```", "<b>", "and", r"\text{", "<svg", "</svg>"])).map("".join)
)
def test_spans_lose_nothing_and_a_comment_makes_no_tag_of_its_own(text):
    assert "".join(each.source for each in spans_in(text)) == text
    tags = {each.name for each in BeautifulSoup(safe_html.remark(text), "html.parser").find_all()}
    assert all(each == "code" or each.startswith("m") for each in tags)
