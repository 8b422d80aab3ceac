"""What is read off a figure's axes, beside its data."""

import pytest
from matplotlib.figure import Figure

from grader.values.adapters.matplotlib_figures import captions_of

MONTHS = ["Jan", "Feb", "Mar", "Apr"]


@pytest.mark.parametrize("kind", ["plot", "bar"])
@pytest.mark.parametrize(("first_tick", "is_shifted"), [(0, True), (1, False), (2, True)])
def test_tick_labels_one_step_to_the_side_are_noticed(kind, first_tick, is_shifted):
    axes = Figure().subplots()
    getattr(axes, kind)([1, 2, 3, 4], [5, 7, 6, 9])
    axes.set_xticks(range(first_tick, first_tick + 4), MONTHS)
    assert captions_of([axes]).has_shifted_ticks == is_shifted


@pytest.mark.parametrize(
    ("kind", "limits", "hides"),
    [("bar", (4, 10), False), ("bar", (0, 6), True), ("plot", (6, 10), True), ("plot", (10, 0), False)],
)
def test_limits_that_hide_data_are_noticed_but_bars_may_be_cut_at_their_base(kind, limits, hides):
    axes = Figure().subplots()
    getattr(axes, kind)([1, 2, 3, 4], [5, 7, 6, 9])
    axes.set_ylim(*limits)
    assert captions_of([axes]).hides_data == hides


def test_a_reference_line_or_a_shaded_area_may_go_beyond_the_limits():
    axes = Figure().subplots()
    axes.scatter([50, 60, 70], [52, 61, 69])
    axes.plot([0, 100], [0, 100])
    axes.fill_between([50, 60, 70], [52, 61, 69])
    axes.set(xlim=(45, 75), ylim=(45, 75))
    assert not captions_of([axes]).hides_data


def test_empty_bins_on_a_logarithmic_axis_are_not_hidden_data():
    axes = Figure().subplots()
    axes.hist([1] * 200 + [2] * 30 + [3] * 5 + [10], log=True)
    assert not captions_of([axes]).hides_data
    axes.set_ylim(1, 10)
    assert captions_of([axes]).hides_data


@pytest.mark.parametrize("projection", ["3d", "polar"])
@pytest.mark.parametrize("kind", ["plot", "bar"])
def test_axes_that_are_not_flat_and_square_raise_no_doubt(projection, kind):
    axes = Figure().add_subplot(projection=projection)
    getattr(axes, kind)([-1, -2, -3, -4], [5, 7, 6, 9])
    captions = captions_of([axes])
    assert not captions.hides_data
    assert not captions.has_shifted_ticks


@pytest.mark.parametrize(
    ("labels", "are_jumbled"),
    [("3 1 4 2 5", True), ("11 12 1 2 3", False), ("Mar Jan May Feb Jun", True), ("c a d b e", False)],
)
def test_numbers_or_months_out_of_order_are_noticed_but_a_year_may_start_anywhere(labels, are_jumbled):
    axes = Figure().subplots()
    axes.bar(labels.split(), [9, 7, 6, 4, 1])
    assert captions_of([axes]).has_jumbled_ticks == are_jumbled
