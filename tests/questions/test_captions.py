"""A figure's labels are worded freely, but they belong on the right axes, and the prompt may ask for more."""

import pytest

from grader.common.run_protocol import Captions
from grader.questions import captions

SOLUTION = Captions(x_label="Distance (km)", y_label="Fare in euros", has_title=True, has_legend=True)


@pytest.mark.parametrize(
    ("prompt", "x_label", "y_label", "mistake"),
    [
        ("Plot it.", "length of the ride", "price", None),
        ("Plot it.", "fare", "distance", "swapped-labels"),
        ("Plot it.", "distance, for each fare", "fare by distance", None),
        ("Plot it, with a title.", "km", "fare", "no-title"),
        ("Plot it. Add a legend.", "km", "fare", "no-legend"),
        ("Plot it. A title is optional. Don't add a legend.", "km", "fare", None),
        ("Give it axis titles. Use the column `title`.", "km", "fare", None),
    ],
)
def test_what_is_wrong_with_the_captions_of_a_figure_without_title_and_legend(prompt, x_label, y_label, mistake):
    asked = captions.asked_for(SOLUTION, prompt)
    assert (
        captions.mistake_in(Captions(x_label=x_label, y_label=y_label), SOLUTION, asked, can_be_turned=False) == mistake
    )


def test_a_figure_on_its_side_has_its_labels_the_other_way_round():
    turned = Captions(x_label="fare", y_label="distance")
    assert captions.mistake_in(turned, SOLUTION, (), can_be_turned=True) is None
