# %% [markdown]
# # 6. Cross-validation: let every row take a turn
#
# One split is one draw: a lucky test set flatters a model, and an unlucky one slanders it. **K-fold cross-validation**
# cuts the rows into *k* parts, called folds. Each fold is the test set once, for a fresh model fitted on the others.
# That gives *k* scores, and every row is tested exactly once.

# %% tags=["marking"]
from grader import data_file
from grader.author import Mistake, ask, exercise, redraw

exercise(data=["penguins.csv"], givens=["X", "y"], mode="practice")

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.model_selection import KFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier

penguins = pd.read_csv(data_file("penguins.csv"))
X = penguins[["bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g"]]
y = penguins["species"]


# %% tags=["marking"]
@redraw
def other_measurements(rng):
    return {"penguins.csv": penguins.assign(**X * rng.normal(1, 0.06, X.shape))}


# %% [markdown]
# `KFold(n_splits=5).split(X)` yields five pairs: the positions of the training rows, and those of the test rows. Here
# are the test rows of each turn, coloured by species. Remember that the file is sorted.

# %% tags=["picture"]
fig, ax = plt.subplots(figsize=(6, 2.6))
turn_of_row = np.concatenate([[turn] * len(test) for turn, (_, test) in enumerate(KFold(5).split(X), start=1)])
for kind in y.unique():
    ax.plot(np.flatnonzero(y == kind), turn_of_row[y == kind], "s", markersize=7, label=kind)
ax.set(xlabel="row number", ylabel="turn", yticks=range(1, 6))
ax.legend(loc="upper left")
plt.show()

# %% [markdown]
# In this notebook, **compute** the lists of scores from `X` and `y` rather than typing them in: grading runs your code
# again on other penguins. Leave the scores unrounded.
#
# ### Question 1: a loop over the folds
#
# Loop over `KFold(n_splits=5).split(X)`. In each turn, fit a new `KNeighborsClassifier()` on the training rows, and
# score it on the test rows; `X.iloc[positions]` picks rows by position. Set `unshuffled_scores` to the list of the
# five accuracies, in order.

# %%
### BEGIN SOLUTION
unshuffled_scores = []
for train, test in KFold(n_splits=5).split(X):
    model = KNeighborsClassifier().fit(X.iloc[train], y.iloc[train])
    unshuffled_scores.append(model.score(X.iloc[test], y.iloc[test]))
### END SOLUTION


# %% tags=["marking"]
def on_training_rows(model, X, y, cv):
    parts = [(X.iloc[train], y.iloc[train]) for train, _ in cv.split(X)]
    return [model.fit(*part).score(*part) for part in parts]


ON_TRAIN = "Each model is scored on the rows that it was fitted on. Score it on the fold that was left out."
LAST_ONLY = "That is the last fold's score alone. Start the list before the loop, and append inside it."
seen_all = KNeighborsClassifier().fit(X, y)
stratified = Mistake(
    "stratified-folds",
    cross_val_score(KNeighborsClassifier(), X, y, cv=5),
    "Those come from `cv=5`, which for a classifier quietly balances the species in each fold. Use a `KFold`.",
)
ask(
    "unshuffled_scores",
    kind="formula",
    points=2,
    hint="`for train, test in ...` gives the two arrays of positions. Use each on both `X` and `y`.",
    mistakes=[
        stratified,
        Mistake("scored-on-train", on_training_rows(KNeighborsClassifier(), X, y, KFold(5)), ON_TRAIN),
        Mistake("last-fold-only", unshuffled_scores[-1:], LAST_ONLY),
        Mistake(
            "fitted-on-all",
            [seen_all.score(X.iloc[test], y.iloc[test]) for _, test in KFold(5).split(X)],
            "Each model was fitted on all of `X`, so it had seen its test fold. Fit on the training positions only.",
        ),
    ],
)

# %% [markdown]
# One of those scores is dreadful. The picture shows why: that fold holds most of the Chinstraps, so its model has
# hardly met one. Shuffling mends that.
#
# ### Question 2: shuffled folds
#
# Set `shuffled_scores` to KNN's five accuracies with the folds `KFold(n_splits=5, shuffle=True, random_state=42)`.
# You may use your loop again, or `cross_val_score(model, X, y, cv=folds)`, which is that loop ready made.

# %%
### BEGIN SOLUTION
folds = KFold(n_splits=5, shuffle=True, random_state=42)
shuffled_scores = cross_val_score(KNeighborsClassifier(), X, y, cv=folds)
### END SOLUTION

# %% tags=["marking"]
ask(
    "shuffled_scores",
    kind="formula",
    points=2,
    hint="Make the `KFold` first, with all three settings, `random_state` included, and pass it as `cv`.",
    mistakes=[
        Mistake(
            "not-shuffled",
            unshuffled_scores,
            "Those are the scores from question 1: the rows weren't shuffled.",
        ),
        stratified,
        Mistake("scored-on-train", on_training_rows(KNeighborsClassifier(), X, y, folds), ON_TRAIN),
        Mistake(
            "list-not-reset",
            [*unshuffled_scores, *shuffled_scores],
            "The scores of question 1 are still in your list. Start a new, empty one before the loop.",
            credit=0.5,
        ),
    ],
)

# %% [markdown]
# ### Question 3: report it
#
# A cross-validated result is reported as a mean and a spread, such as "0.91 ± 0.03". Set `cv_mean` to the mean of
# `shuffled_scores`, and `cv_std` to their standard deviation, both unrounded. Dividing by *k* or by *k* − 1 is equally
# fine.

# %%
### BEGIN SOLUTION
cv_mean = np.mean(shuffled_scores)
cv_std = np.std(shuffled_scores)
### END SOLUTION

# %% tags=["marking"]
UNSHUFFLED = "That describes the unshuffled scores of question 1."
ask(
    "cv_mean",
    follows=["shuffled_scores"],
    hint="NumPy's `mean` takes a list or an array.",
    mistakes=[Mistake("not-shuffled", np.mean(unshuffled_scores), UNSHUFFLED)],
)
ask(
    "cv_std",
    follows=["shuffled_scores"],
    also=[np.std(shuffled_scores, ddof=1)],
    hint="NumPy calls it `std`.",
    mistakes=[
        Mistake(
            "variance",
            np.var(shuffled_scores),
            "That is the variance, which is in squared units. The standard deviation is its square root.",
            also=[np.var(shuffled_scores, ddof=1)],
        ),
        Mistake("not-shuffled", np.std(unshuffled_scores), UNSHUFFLED, also=[np.std(unshuffled_scores, ddof=1)]),
    ],
)

# %% [markdown]
# ### Question 4: write it once and for all
#
# Complete `cross_validate_by_hand` so that it returns a list with each fold's test score, in order. It is called with
# any scikit-learn `model`, a DataFrame `X`, a Series `y`, and a splitter `cv` such as a `KFold`. The row labels of `X`
# and `y` need not be 0, 1, 2, ….
#
# Use `model.fit` and `model.score`, but not `cross_val_score` or `cross_validate`. Fitting a model again makes it
# forget what it had learned, so one model will do for all the folds.


# %%
def cross_validate_by_hand(model, X, y, cv):
    ### BEGIN SOLUTION
    scores = []
    for train, test in cv.split(X, y):
        model.fit(X.iloc[train], y.iloc[train])
        scores.append(model.score(X.iloc[test], y.iloc[test]))
    return scores
    ### END SOLUTION


# %% tags=["marking"]
from sklearn.linear_model import LinearRegression
from sklearn.tree import DecisionTreeClassifier

few, more = slice(0, None, 14), slice(3, None, 5)
bills = X[["bill_length_mm", "bill_depth_mm"]]
ask(
    "cross_validate_by_hand",
    points=3,
    hint="It is your loop from question 1, with `cv` and `model` in place of the `KFold` and KNN.",
    forbid=["sklearn.model_selection.cross_val_score", "sklearn.model_selection.cross_validate"],
    cases=[
        (KNeighborsClassifier(3), bills[few], y[few], KFold(3, shuffle=True, random_state=0)),
        (
            DecisionTreeClassifier(max_depth=2, random_state=0),
            X[more],
            y[more],
            KFold(4, shuffle=True, random_state=1),
        ),
        (LinearRegression(), bills[more], X["body_mass_g"][more], KFold(6, shuffle=True, random_state=2)),
    ],
    mistakes=[
        Mistake("scored-on-train", on_training_rows, ON_TRAIN),
        Mistake("last-fold-only", lambda *arguments: cross_validate_by_hand(*arguments)[-1:], LAST_ONLY),
        Mistake(
            "first-fold-only",
            lambda *arguments: cross_validate_by_hand(*arguments)[:1],
            "That is the first fold's score alone. Is your `return` inside the loop?",
        ),
        Mistake(
            "mean-only",
            lambda *arguments: np.mean(cross_validate_by_hand(*arguments)),
            "That is the mean of the right scores. Return them all, so that the caller can see the spread too.",
            credit=0.5,
        ),
    ],
)

# %% [markdown]
# ## What the spread is for
#
# When two models' means differ by much less than their spread from fold to fold, the data haven't picked a winner.
# Lesson 7 puts this to work.
