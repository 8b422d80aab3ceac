# %% [markdown]
# # 4. Train and test: does it work on new penguins?
#
# A student who has seen the exam paper will do well on it, whatever they have learned. So will a model. In this lesson
# you hold some data back, first in a way that goes badly wrong, and then properly.

# %% tags=["marking"]
from grader import data_file
from grader.author import Mistake, ask, exercise, redraw

exercise(data=["penguins.csv"], givens=["X", "y"], mode="practice")

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier

penguins = pd.read_csv(data_file("penguins.csv"))
X = penguins[["bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g"]]
y = penguins["species"]
X.head(3)


# %% tags=["marking"]
@redraw
def other_measurements(rng):
    return {"penguins.csv": penguins.assign(**X * rng.normal(1, 0.06, X.shape))}


# %% [markdown]
# ## How scikit-learn talks
#
# | an object with the method | is called | and it |
# |---|---|---|
# | `fit(X, y)` | an **estimator** | learns something from data |
# | `predict(X)` as well | a **predictor** | gives an answer for each row |
# | `transform(X)` as well | a **transformer** | gives the rows back, changed |
#
# A predictor also has `score(X, y)`, which for a classifier is its accuracy on those rows. Beware: statisticians also
# say "predictor" for a *column* of `X`. We call those features.
#
# ### Question 1: name the role
#
# A `StandardScaler` learns each column's mean and spread, and then hands back the columns rescaled. It never names a
# species. Set `scaler_roles` to a list of all the words that apply to it, out of `"estimator"`, `"predictor"` and
# `"transformer"`.

# %%
### BEGIN SOLUTION
scaler_roles = ["estimator", "transformer"]
### END SOLUTION

# %% tags=["marking"]
ask(
    "scaler_roles",
    options=["estimator", "predictor", "transformer"],
    hint="Go down the table. Does it learn from data? Does it answer for each row? Does it give rows back?",
    mistakes=[Mistake("one-role-only", ["transformer"], "It is that, but how does it come to know the means?")],
)

# %% [markdown]
# ## Marking your own homework
#
# Our model is **k nearest neighbours** (KNN): to classify a penguin, it finds the five most similar ones that it was
# fitted on, and lets them vote. Always make it as `KNeighborsClassifier()`, with its default settings.
#
# In this notebook, **compute** every score from `X` and `y` rather than typing it in: grading runs your code again on
# other penguins. Leave the scores unrounded.
#
# ### Question 2: the training score
#
# Fit KNN on all of `X` and `y`, and set `train_accuracy` to its accuracy on those same rows.

# %%
### BEGIN SOLUTION
train_accuracy = KNeighborsClassifier().fit(X, y).score(X, y)
### END SOLUTION

# %% tags=["marking"]
ask(
    "train_accuracy",
    kind="formula",
    hint="Make the model, call its `fit`, and then its `score` with the same two arguments.",
    mistakes=[Mistake("error-rate", 1 - train_accuracy, "That is the share that it gets wrong.")],
)

# %% [markdown]
# That score is **optimistic**: each penguin is one of its own five neighbours, and votes for itself. An honest score
# needs rows that the model has never seen.
#
# ### Question 3: cut it in half
#
# Fit a new KNN on the first 171 rows, and set `naive_accuracy` to its accuracy on the other 171. `X.iloc[:171]` gives
# the first half of `X`. Expect a shock.

# %%
### BEGIN SOLUTION
half = len(X) // 2
naive_model = KNeighborsClassifier().fit(X.iloc[:half], y.iloc[:half])
naive_accuracy = naive_model.score(X.iloc[half:], y.iloc[half:])
### END SOLUTION

# %% tags=["marking"]
ON_TRAIN = "That is the score on the rows that the model was fitted on. Score it on the rows that it hasn't seen."
ON_ALL = "That model was fitted on all the rows, so it has seen the test rows. Fit on the training rows only."
first, second = (X.iloc[:half], y.iloc[:half]), (X.iloc[half:], y.iloc[half:])
ask(
    "naive_accuracy",
    kind="formula",
    points=2,
    hint="Cut `X` and `y` at the same place. `.iloc[171:]` gives the second half.",
    mistakes=[
        Mistake("scored-on-train", naive_model.score(*first), ON_TRAIN),
        Mistake("fitted-on-all", KNeighborsClassifier().fit(X, y).score(*second), ON_ALL),
        Mistake(
            "halves-swapped",
            KNeighborsClassifier().fit(*second).score(*first),
            "That fits on the second half and tests on the first.",
        ),
    ],
)

# %% [markdown]
# Far worse than guessing! Here is where each species stands in the file.

# %% tags=["picture"]
fig, ax = plt.subplots(figsize=(6, 1.8))
ax.plot(np.arange(len(y)), y, "|", markersize=18)
ax.axvline(170.5, color="grey", linestyle="--")
ax.set(xlabel="row number (the dashed line is the cut)", ylim=(-0.5, 2.5))
plt.show()

# %% [markdown]
# ### Question 4: what went wrong?
#
# Set `unseen_species` to the species that the model never met in training: `"Adelie"`, `"Chinstrap"` or `"Gentoo"`.

# %%
### BEGIN SOLUTION
(unseen_species,) = set(y) - set(y.iloc[:half])
### END SOLUTION

# %% tags=["marking"]
ask(
    "unseen_species",
    options=["Adelie", "Chinstrap", "Gentoo"],
    hint="The training rows are those left of the dashed line.",
    mistakes=[Mistake("missing-from-test", "Adelie", "That species is missing from the test half instead.")],
)

# %% [markdown]
# ## Shuffle first
#
# `train_test_split` shuffles the rows before it cuts. `test_size` is the share to hold back, and `random_state` fixes
# the shuffle, so that everyone gets the same one. It returns four things, in this order:
#
# ```python
# X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=..., random_state=...)
# ```
#
# ### Question 5: the test score
#
# Split with `test_size=0.2` and `random_state=42`. Fit a new KNN on the training rows, and set `test_accuracy` to its
# accuracy on the test rows.

# %%
### BEGIN SOLUTION
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.2, random_state=42)
model = KNeighborsClassifier().fit(X_train, y_train)
test_accuracy = model.score(X_test, y_test)
### END SOLUTION

# %% tags=["marking"]
ask(
    "test_accuracy",
    kind="formula",
    points=2,
    hint="`fit` gets the two `_train` parts, and `score` gets the two `_test` parts.",
    mistakes=[
        Mistake("scored-on-train", model.score(X_train, y_train), ON_TRAIN),
        Mistake("fitted-on-all", KNeighborsClassifier().fit(X, y).score(X_test, y_test), ON_ALL),
    ],
)

# %% [markdown]
# ### Question 6: was that luck?
#
# Do the same ten times, with `random_state` 0, 1, …, 9 and still `test_size=0.2`. Set `split_scores` to the list of
# the ten test accuracies, in that order.

# %%
### BEGIN SOLUTION
split_scores = []
for seed in range(10):
    X_fit, X_held, y_fit, y_held = train_test_split(X, y, test_size=0.2, random_state=seed)
    split_scores.append(KNeighborsClassifier().fit(X_fit, y_fit).score(X_held, y_held))
### END SOLUTION

# %% tags=["marking"]
splits = [train_test_split(X, y, test_size=0.2, random_state=seed) for seed in range(10)]
ask(
    "split_scores",
    kind="formula",
    points=3,
    hint="Start with an empty list. In a loop over `range(10)`: split, fit a new model, and append its score.",
    mistakes=[
        Mistake(
            "same-seed",
            [test_accuracy] * 10,
            "All ten are the same, so the split never changed. Split inside the loop, with the loop's number as seed.",
            also=[[score] * 10 for score in split_scores],
        ),
        Mistake(
            "scored-on-train",
            [KNeighborsClassifier().fit(a, b).score(a, b) for a, _, b, _ in splits],
            ON_TRAIN,
        ),
        Mistake(
            "never-refitted",
            [model.score(a, b) for _, a, _, b in splits],
            "That scores one old model ten times, partly on rows that it was fitted on. Fit anew for each split.",
        ),
    ],
)

# %% [markdown]
# ## One split is one draw
#
# Look at your ten scores. The model and the data were the same each time, and only the luck of the shuffle changed.
# A single test score is an estimate, with an error of its own. Lesson 6 makes it steadier.
