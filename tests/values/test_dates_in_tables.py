"""A month may be labelled in any usual way, and text stands for a date, unless the prompt says otherwise."""

import pandas as pd
import pytest

from tests.support.answers import asked, marked

SALES = pd.DataFrame({"day": pd.to_datetime(["2024-01-05", "2024-01-20", "2024-02-09"]), "cups": [1, 2, 4]})
MONTHLY = [
    SALES.resample("ME", on="day").cups.sum(),
    SALES.resample("MS", on="day").cups.sum(),
    SALES.resample("MS", on="day").cups.sum().reset_index(),
    SALES.groupby(SALES.day.dt.to_period("M")).cups.sum(),
    SALES.groupby(SALES.day.dt.strftime("%Y-%m")).cups.sum().to_dict(),
]


def score(given, solution, prompt="Set `x` to the cups of each month."):
    return marked(given, asked(solution).as_prompted(prompt)).score


@pytest.mark.parametrize("solution", MONTHLY)
def test_any_usual_label_for_a_month_is_right_but_not_another_month_or_another_day(solution):
    assert [score(each, solution) for each in MONTHLY] == [1] * len(MONTHLY)
    for labels in (["2024-02-01", "2024-03-01"], ["2024-01-05", "2024-02-09"], ["2024-02-29", "2024-01-31"]):
        assert score(pd.Series([3, 4], pd.to_datetime(labels)), solution) == 0


def test_a_months_number_or_name_is_right_where_it_can_mean_only_that_month():
    def spelt(sales):
        day = sales.day.dt
        keys = (day.month, day.month_name(), [day.year.rename("y"), day.month], day.strftime("%b %Y"))
        return [sales.groupby(each).cups.sum() for each in keys]

    for each in spelt(SALES):
        assert score(each, MONTHLY[3]) == score(each.reset_index(), MONTHLY[3]) == score(MONTHLY[3], each) == 1
        assert score(each, MONTHLY[3], "Set `x` to the cups of each month, labelled by periods.") == 0
    assert [score(each, MONTHLY[3]) for each in spelt(SALES.assign(day=SALES.day + pd.Timedelta(days=31)))] == [0] * 4
    two_years = SALES.assign(day=pd.to_datetime(["2023-01-05", "2024-01-20", "2024-02-09"]))
    solution = two_years.groupby(two_years.day.dt.to_period("M")).cups.sum()
    assert [score(each, solution) for each in spelt(two_years)] == [0, 0, 1, 1]
    assert score(solution.set_axis([1, 1, 2]), solution) == 0


def test_the_form_that_a_prompt_names_is_held_to_and_so_are_dates_that_are_no_labels():
    assert score(MONTHLY[1], MONTHLY[0], "Set `x` to the cups, labelled by the last day of each month.") == 0
    assert score(pd.Series(MONTHLY[1].index), pd.Series(MONTHLY[0].index)) == 0


def test_text_is_no_answer_where_the_task_is_to_convert_it():
    text = SALES.assign(day=SALES.day.astype(str))
    prompt = "Set `x` to the table, with `day` converted to datetime."
    assert [score(text, SALES), score(text, SALES, prompt), score(SALES, SALES, prompt)] == [1, 0, 1]
    assert "not the type datetime" in marked(text.day, asked(SALES.day).as_prompted(prompt)).feedback
