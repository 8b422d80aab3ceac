# %% [markdown]
# # 5. Overfitting: learning the pattern, or the examples?
#
# A **decision tree** classifies by asking yes-or-no questions, such as "is the bill longer than 43 mm?". Its **depth**
# is how many it may ask in a row. Too few, and it misses the pattern: it **underfits**. With enough, it can fence off
# every odd penguin that it was shown: it **overfits**.

# %% tags=["marking"]
from grader import data_file
from grader.author import Mistake, ask, exercise, redraw

exercise(data=["penguins.csv"], givens=["X_train", "X_test", "y_train", "y_test"], mode="practice")

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from ipywidgets import IntSlider, interact
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier

penguins = pd.read_csv(data_file("penguins.csv"))
X = penguins[["bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g"]]
y = penguins["species"]
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.2, random_state=42)


# %% tags=["marking"]
@redraw
def other_measurements(rng):
    return {"penguins.csv": penguins.assign(**X * rng.normal(1, 0.05, X.shape))}


# %% [markdown]
# ## Watch it happen
#
# This tree tells Adelie from Chinstrap by two bill measurements. The background shows what it would predict at each
# spot. Drag the slider, and watch thin strips appear round single birds. Would you trust those strips?


# %% tags=["picture"]
def show_boundary(depth):
    pair = penguins[penguins["species"] != "Gentoo"]
    bills = pair[["bill_length_mm", "bill_depth_mm"]].to_numpy()
    tree = DecisionTreeClassifier(max_depth=depth, random_state=42).fit(bills, pair["species"] == "Chinstrap")
    grid = np.stack(np.meshgrid(np.linspace(31, 59, 280), np.linspace(15, 22, 140)), axis=-1)
    regions = tree.predict(grid.reshape(-1, 2)).reshape(140, 280)
    _, ax = plt.subplots(figsize=(6, 3.6))
    colours = np.array([[0.83, 0.9, 0.96], [1.0, 0.9, 0.8]])
    ax.imshow(colours[regions.astype(int)], extent=(31, 59, 15, 22), origin="lower", aspect="auto")
    for species, group in pair.groupby("species"):
        ax.plot(group["bill_length_mm"], group["bill_depth_mm"], "o", markersize=4, label=species)
    ax.set(xlabel="bill length (mm)", ylabel="bill depth (mm)", title=f"depth {depth}")
    ax.legend(loc="lower right")
    plt.show()


slider = interact(show_boundary, depth=IntSlider(5, min=1, max=10, continuous_update=False))

# %% [markdown]
# ## Measure it
#
# Now back to all three species and all four measurements, split as in lesson 4.
#
# ### Question 1: scores by depth
#
# For each depth 1, 2, …, 12, fit `DecisionTreeClassifier(max_depth=depth, random_state=42)` on `X_train` and
# `y_train`. Set `train_scores` to the list of the twelve accuracies on the training rows, and `test_scores` to the
# twelve on `X_test` and `y_test`, both in order of depth.
#
# **Compute** them, unrounded, rather than typing them in: grading runs your code again on other penguins.

# %%
depths = list(range(1, 13))
### BEGIN SOLUTION
trees = [DecisionTreeClassifier(max_depth=depth, random_state=42).fit(X_train, y_train) for depth in depths]
train_scores = [tree.score(X_train, y_train) for tree in trees]
test_scores = [tree.score(X_test, y_test) for tree in trees]
### END SOLUTION


# %% tags=["marking"]
def on_test_rows(*fitted_on):
    fresh = (DecisionTreeClassifier(max_depth=depth, random_state=42) for depth in depths)
    return [tree.fit(*fitted_on).score(X_test, y_test) for tree in fresh]


SHORT = "That stops at depth 11: a `range` ends just before its second number."
ask(
    "train_scores",
    kind="formula",
    points=2,
    hint="Loop over `depths`. Each time, make a new tree, fit it, and append its `score` on the training rows.",
    mistakes=[
        Mistake("scored-on-test", test_scores, "Those are the scores on the test rows."),
        Mistake("one-depth-short", train_scores[:-1], SHORT, credit=0.5),
    ],
)
ask(
    "test_scores",
    kind="formula",
    points=2,
    hint="Score the same trees, each with `random_state=42`, on the test rows.",
    mistakes=[
        Mistake("scored-on-train", train_scores, "Those are the scores on the rows that the trees were fitted on."),
        Mistake("fitted-on-test", on_test_rows(X_test, y_test), "Those trees were fitted on the test rows."),
        Mistake("fitted-on-all", on_test_rows(X, y), "Those trees were fitted on all rows, the test rows too."),
        Mistake("one-depth-short", test_scores[:-1], SHORT, credit=0.5),
    ],
)

# %% [markdown]
# ### Question 2: draw the curves
#
# On the axes `ax` below, plot both lists against depth, as two lines, and give each axis a label. The figure is called
# `curve`, and that is what gets checked. `ax.plot(xs, ys, label="…")` draws a line, `ax.set_xlabel("…")` and
# `ax.set_ylabel("…")` label the axes, and `ax.legend()` tells the lines apart.
# The legend is welcome, but isn't marked.

# %%
curve, ax = plt.subplots(figsize=(6, 3.4))
### BEGIN SOLUTION
ax.plot(depths, train_scores, "o-", label="training rows")
ax.plot(depths, test_scores, "o-", label="test rows")
ax.set(xlabel="depth", ylabel="accuracy")
ax.legend()
### END SOLUTION
plt.show()

# %% tags=["marking"]
from matplotlib.figure import Figure

by_position = Figure().subplots()
by_position.plot(train_scores)
by_position.plot(test_scores)
ask(
    "curve",
    points=2,
    follows=["train_scores", "test_scores"],
    hint="Call `ax.plot` twice, each time with `depths` as its first argument.",
    mistakes=[
        Mistake(
            "no-x-values",
            by_position,
            "The lines start at 0, because `plot` was given no x values. Each point is one depth too far left.",
            credit=0.5,
        )
    ],
)

# %% [markdown]
# ### Question 3: read the curves
#
# You may work these out in code, or type them in.
#
# - Set `first_perfect_depth` to the smallest depth whose training accuracy is exactly 1, as a whole number.
# - Set `optimism` to the training accuracy minus the test accuracy at depth 12, as a fraction, unrounded.
#   If you type it in, keep at least three significant digits.

# %%
### BEGIN SOLUTION
first_perfect_depth = depths[train_scores.index(1)]
optimism = train_scores[-1] - test_scores[-1]
### END SOLUTION

# %% tags=["marking"]
ask(
    "first_perfect_depth",
    follows=["train_scores"],
    hint="Print each depth beside its training score. A score of 0.996 looks perfect on a plot, but isn't.",
    mistakes=[
        Mistake(
            "one-too-early",
            first_perfect_depth - 1,
            "That tree still gets a training row wrong. Mind, too, that position 0 in the list is depth 1.",
        )
    ],
)
ask(
    "optimism",
    follows=["train_scores", "test_scores"],
    hint="Position `-1` is the last entry of a list.",
    mistakes=[Mistake("sign-reversed", -optimism, "That is test minus training. Subtract the other way round.")],
)

# %% [markdown]
# ### Question 4: spot the underfit
#
# Which of the depths `1`, `4` and `12` underfits most clearly? Set `underfit_depth` to that number.

# %%
### BEGIN SOLUTION
underfit_depth = 1
### END SOLUTION

# %% tags=["marking"]
ask(
    "underfit_depth",
    options=[1, 4, 12],
    hint="A model that underfits does poorly even on the rows that it was fitted on.",
    mistakes=[Mistake("overfit-instead", 12, "That tree fits its training rows perfectly: the opposite trouble.")],
)

# %% [markdown]
# ### Question 5: explain
#
# A friend says: "My tree gets 100% of its training rows right, so it has learned to recognise penguins." In two or
# three sentences, use your curves to explain the difference between memorising and learning.
#
# ### BEGIN SOLUTION
# A deep enough tree can give every training row a leaf of its own, so a perfect training score shows only that it has
# stored those rows. Learning means being right about rows that it has not seen. Here the test score stops rising at
# depth 4 while the training score climbs on to 1, so the last splits are memorising.
# ### END SOLUTION

# %% tags=["marking"]
ask(
    "memorising_or_learning",
    kind="written",
    points=2,
    hint="Could a tree get 100% on its training rows if the species had been written down at random?",
    rubric="1 point: a perfect training score can come from storing the rows. "
    "1 point: only held-out rows show learning, with reference to the gap or the flat test curve.",
)

# %% [markdown]
# ## The gap is the warning
#
# These penguins are easy to tell apart, so the test curve merely flattens. On noisier data it turns downwards while
# the training curve still climbs. It is tempting to pick the depth where the test curve peaks; lesson 7 shows why you
# shouldn't.
#
# To see that happen, suppose that a careless field worker had noted a species at random for a third of the penguins.
# The deeper trees then learn those slips by heart, and do worse on held-out penguins.


# %% tags=["picture"]
def show_careless_labels():
    from sklearn.model_selection import ShuffleSplit, ValidationCurveDisplay

    chance = np.random.RandomState(0)
    noted = y.where(chance.random(len(y)) > 1 / 3, chance.choice(sorted(set(y)), len(y)))
    settings = {"param_name": "max_depth", "param_range": range(1, 13), "cv": ShuffleSplit(10, random_state=0)}
    display = ValidationCurveDisplay.from_estimator(
        DecisionTreeClassifier(random_state=42), X, noted, std_display_style=None, **settings
    )
    display.figure_.set_size_inches(6, 3.4)
    display.ax_.set(xlabel="depth", ylabel="accuracy")
    plt.show()


show_careless_labels()
