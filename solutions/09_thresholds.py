# %% [markdown]
# # 9. Thresholds: from a probability to a decision
#
# A classifier's "Yes" hides a choice. Underneath is a **score**, here a probability of diabetes, and `predict` says
# "Yes" from 0.5 upwards. Nothing is sacred about 0.5. In this lesson you move that **threshold**, see what it trades,
# and choose it by what errors cost.
#
# The data are the Pima health records of lesson 3. Your student id decides which women are your test rows, so your
# numbers will differ from most of your classmates'.

# %% tags=["marking"]
from grader import data_file
from grader.author import Mistake, ask, exercise, redraw, test

exercise(
    data=["pima.csv"], givens=["y_train", "y_test", "scores", "test_scores", "noise"], variants=12, mode="practice"
)

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score, roc_curve
from sklearn.model_selection import KFold, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline

pima = pd.read_csv(data_file("pima.csv"))
X = pima.drop(columns="type").to_numpy()
y = (pima["type"] == "Yes").to_numpy(dtype=int)  # 1 for diabetes, 0 for none
X_train, X_test, y_train, y_test = X[:240], X[240:], y[:240], y[240:]

model = LogisticRegression(solver="newton-cholesky")
folds = KFold(n_splits=5, shuffle=True, random_state=42)
scores = cross_val_predict(model, X_train, y_train, cv=folds, method="predict_proba")[:, 1]
test_scores = model.fit(X_train, y_train).predict_proba(X_test)[:, 1]


# %% tags=["marking"]
@redraw
def another_split(rng):
    return {"pima.csv": pima.iloc[rng.permutation(len(pima))]}


@redraw
def misleading_test_rows(rng):
    """Few of the training rows are ill and most of the test rows, so the two ask for very different thresholds."""
    labels = np.where(rng.random(len(y)) < 0.6, "No", pima["type"])
    labels[240:] = np.where(rng.random(len(y) - 240) < 0.9, "Yes", "No")
    return {"pima.csv": pima.assign(type=labels)}


# %% [markdown]
# `scores` has a probability for each of the 240 training rows. Each comes from a model that was fitted without that
# row, so it is a fair guess. `test_scores` has those of the 92 test rows, which stay locked away until question 6.
# Both are NumPy arrays, as are `y_train` and `y_test`.

# %% tags=["picture"]
fig, ax = plt.subplots(figsize=(6, 2.6))
groups = [scores[y_train == 0], scores[y_train == 1]]
ax.hist(groups, np.linspace(0, 1, 21), label=["no diabetes", "diabetes"])
ax.axvline(0.5, color="grey", linestyle="--", label="the usual threshold")
ax.set(xlabel="score", ylabel="women")
ax.legend(frameon=False)
plt.show()

# %% [markdown]
# The two groups overlap, so no threshold parts them cleanly. Throughout, a woman is **flagged** when her score is *at
# or above* the threshold. Leave fractions unrounded, or keep at least three significant digits.
#
# ### Question 1: lower the bar
#
# Use a threshold of 0.3 on `scores`. Set `n_flagged` to the number of women who are flagged. **Compute** `precision`
# and `recall` at that threshold, as fractions: grading runs your code again on other rows. As in lesson 3, precision
# is the share of the flagged who are ill, and recall the share of the ill who are flagged.

# %%
### BEGIN SOLUTION
flagged = scores >= 0.3
n_flagged = flagged.sum()
found = (flagged & (y_train == 1)).sum()
precision = found / n_flagged
recall = found / (y_train == 1).sum()
### END SOLUTION

# %% tags=["marking"]
ask("n_flagged", hint="Comparing an array with a number gives True or False for each row, and a True counts as 1.")
ask("precision", kind="formula", hint="`&` combines two arrays of True and False: flagged, and ill.")
ask("recall", kind="formula", hint="It has the same numerator as precision, and another denominator.")

# %% [markdown]
# ### Question 2: the trade
#
# Raise the threshold, and fewer women are flagged. One of the two measures can then never go up, whatever the data.
# Set `never_rises` to `"precision"` or `"recall"`.

# %%
### BEGIN SOLUTION
never_rises = "recall"
### END SOLUTION

# %% tags=["marking"]
ask(
    "never_rises",
    options=["precision", "recall"],
    hint="Each is a fraction. Whose denominator stays put as the threshold moves, and what can its numerator do?",
    mistakes=[Mistake("other-measure", "precision", "The women who stay flagged are the surest cases. Think again.")],
)

# %% [markdown]
# ## All thresholds at once
#
# Each threshold gives two rates. The **true positive rate** is the share of the ill who are flagged, which is recall.
# The **false positive rate** is the share of the well who are flagged. Plot one against the other for every threshold,
# and you have the **ROC curve**. Guessing gives the diagonal, and a perfect model reaches the top left corner.

# %% tags=["picture"]
fig, ax = plt.subplots(figsize=(3.6, 3.6))
ax.plot(*roc_curve(y_train, scores)[:2], label="our model")
ax.plot([0, 1], [0, 1], color="grey", linestyle="--", label="guessing")
ax.set(xlabel="false positive rate", ylabel="true positive rate")
ax.legend(frameon=False)
plt.show()

# %% [markdown]
# ### Question 3: one point of the curve
#
# Complete `roc_point`. It gets NumPy arrays of labels (0 or 1, and both occur) and of scores, and a threshold. It
# returns the pair `(false_positive_rate, true_positive_rate)`. Write it by hand, without `sklearn.metrics`.


# %%
def roc_point(y_true, y_score, threshold):
    ### BEGIN SOLUTION
    said_yes = y_score >= threshold
    return said_yes[y_true == 0].mean(), said_yes[y_true == 1].mean()
    ### END SOLUTION


# %% tags=["marking"]
truth = np.array([0, 0, 1, 0, 1, 1, 0, 0, 0, 0])
guess = np.array([0.1, 0.4, 0.35, 0.8, 0.5, 0.9, 0.2, 0.5, 0.05, 0.25])
ask(
    "roc_point",
    points=2,
    cases=[(truth, guess, 0.3), (truth, guess, 0.5), (truth, guess, 0.95), (1 - truth, guess, 0.25), (truth, guess, 0)],
    public=2,
    forbid=["sklearn.metrics"],
    hint="Work out who is flagged. Then take the mean of that among the well, and next among the ill.",
)

# %% [markdown]
# ### Question 4: the area under it
#
# The **AUC** is the area under that curve: 0.5 for guessing, and 1 for a perfect model. It is also the chance that
# a woman with diabetes has a higher score than one without, when each is picked at random. So it judges the ranking,
# and needs no threshold.
#
# **Compute** `auc` for `scores` on the training rows, by counting pairs or with `roc_auc_score`.

# %%
### BEGIN SOLUTION
auc = roc_auc_score(y_train, scores)
### END SOLUTION

# %% tags=["marking"]
ask(
    "auc",
    kind="formula",
    hint="Like every metric of scikit-learn's, it takes the truth first. Give it the training rows' own.",
    mistakes=[
        Mistake(
            "thresholded-first",
            roc_auc_score(y_train, scores >= 0.5),
            "That is the area for Yes and No answers, which have lost the ranking. Use the scores themselves.",
            also=[roc_auc_score(y_train, flagged)],
        )
    ],
)

# %% [markdown]
# ## What do errors cost?
#
# The curve shows what is on offer, but not what to take. That depends on how bad a **miss** (ill, and not flagged) is
# beside a **false alarm** (well, and flagged). Put a price on each, and take the threshold with the lowest bill.

# %%
thresholds = np.arange(1, 20) / 20  # 0.05, 0.1, ..., 0.95

# %% [markdown]
# ### Question 5: a class that chooses
#
# Complete the class `CostThreshold`. Labels and scores come as NumPy arrays.
#
# - `cost` returns the total price of all the misses and false alarms at one threshold.
# - `fit` tries each of `thresholds`, and stores the cheapest as `self.threshold_`. If several tie, it takes the lowest.
#   It returns `self`, as scikit-learn's models do.
# - `predict` returns an array with 1 for each score that the stored threshold flags, and 0 for the others.


# %%
class CostThreshold:
    def __init__(self, miss_cost, alarm_cost):
        self.miss_cost = miss_cost
        self.alarm_cost = alarm_cost

    def cost(self, y_true, y_score, threshold):
        ### BEGIN SOLUTION
        misses = ((y_true == 1) & (y_score < threshold)).sum()
        alarms = ((y_true == 0) & (y_score >= threshold)).sum()
        return self.miss_cost * misses + self.alarm_cost * alarms
        ### END SOLUTION

    def fit(self, y_true, y_score):
        ### BEGIN SOLUTION
        costs = [self.cost(y_true, y_score, each) for each in thresholds]
        self.threshold_ = thresholds[np.argmin(costs)]
        return self
        ### END SOLUTION

    def predict(self, y_score):
        ### BEGIN SOLUTION
        return (y_score >= self.threshold_).astype(int)
        ### END SOLUTION


# %% tags=["marking"]
@test(
    "CostThreshold", hint="Count the misses and the false alarms apart. In `fit`, `np.argmin` takes the first of a tie."
)
def prices_the_errors():
    """The test has one miss at a price of 5, and two false alarms at 2, one of them with a score at the threshold."""
    labels, guesses = np.array([1, 1, 0, 0, 0]), np.array([0.9, 0.2, 0.7, 0.5, 0.1])
    assert CostThreshold(5, 2).cost(labels, guesses, 0.5) == 9


@test("CostThreshold")
def fits_and_predicts():
    """The test fits the labels 0, 0, 1, 1 and the scores 0.12, 0.33, 0.62, 0.88, and then predicts."""
    chooser = CostThreshold(1, 1).fit(np.array([0, 0, 1, 1]), np.array([0.12, 0.33, 0.62, 0.88]))
    assert chooser is not None, "`fit` must end with `return self`."
    assert round(chooser.threshold_, 6) == 0.35
    assert list(chooser.predict(np.array([0.3, 0.4, 0.9]))) == [0, 1, 1]


@test("CostThreshold", hidden=True)
def flags_a_score_at_the_threshold():
    """A score that equals the threshold is flagged, in `cost` and in `predict`."""
    assert CostThreshold(7, 3).cost(np.array([1, 0, 0, 1]), np.array([0.5, 0.5, 0.5, 0.25]), 0.5) == 13
    chooser = CostThreshold(1, 1).fit(np.array([0, 1]), np.array([0.22, 0.77]))
    assert list(chooser.predict(np.array([0.25, 0.24]))) == [1, 0]


@test("CostThreshold", hidden=True)
def follows_the_prices():
    """Dear misses should lower the threshold, and dear false alarms should raise it."""
    labels = np.array([0, 1, 0, 0, 1, 0, 1, 1])
    guesses = np.array([0.07, 0.18, 0.31, 0.42, 0.58, 0.67, 0.83, 0.97])
    chosen = [CostThreshold(*prices).fit(labels, guesses).threshold_ for prices in ((9, 1), (1, 9), (3, 2))]
    assert [round(each, 6) for each in chosen] == [0.1, 0.7, 0.45]


# %% [markdown]
# ### Question 6: choose, and then open the envelope
#
# A clinic reckons that a miss costs 4 and a false alarm 1. A threshold is a setting like a tree's depth, so the rule of
# lesson 7 holds: choose it without the test rows.
#
# With your class and the scores that you already have, **compute** `best_threshold`, the cheapest of `thresholds`. Then
# **compute** `test_cost`, the total cost of that threshold on the test rows. That is the figure to report.

# %%
### BEGIN SOLUTION
chooser = CostThreshold(4, 1).fit(y_train, scores)
best_threshold = chooser.threshold_
test_cost = chooser.cost(y_test, test_scores, best_threshold)
### END SOLUTION

# %% tags=["marking"]
ask("best_threshold", kind="formula", points=2, hint="Fit your class on the rows that you are allowed to choose by.")
ask("test_cost", kind="formula", hint="The threshold is fixed now. Only the labels and the scores are the test rows'.")

# %% [markdown]
# ### Question 7: find the bug
#
# A colleague has 2,000 new measurements for each training row, and has `SelectKBest` keep the 20 that follow the
# labels most closely. The cross-validated AUC rivals our model's. But look at the first line: the "measurements" are
# random numbers, which can't know anything about diabetes.

# %%
noise = np.random.RandomState(0).normal(size=(240, 2000))

promising = SelectKBest(k=20).fit_transform(noise, y_train)
claimed_auc = cross_val_score(model, promising, y_train, cv=folds, scoring="roc_auc").mean()
print(f"AUC from pure noise: {claimed_auc:.2f}")

# %% [markdown]
# Find the leak. Then **compute** `honest_auc` in the cell below: the mean of the five folds' AUCs, by the same steps
# and with the same `noise`, `model` and `folds`, but without the leak. Leave the cell above as it is. With so few rows,
# luck will put your figure somewhat above or below that of guessing.

# %%
### BEGIN SOLUTION
selecting_model = make_pipeline(SelectKBest(k=20), model)
honest_auc = cross_val_score(selecting_model, noise, y_train, cv=folds, scoring="roc_auc").mean()
### END SOLUTION

# %% tags=["marking"]
ask(
    "honest_auc",
    kind="formula",
    points=2,
    hint="Which steps look at the labels? Each must see only a fold's own training rows. Lesson 7 joined two steps.",
    mistakes=[
        Mistake(
            "still-leaks",
            claimed_auc,
            "That is your colleague's figure. Some step has seen the labels of the rows that it is then scored on.",
        )
    ],
)

# %% [markdown]
# ### Question 8: explain it
#
# In two or three sentences, tell your colleague how random numbers came to score so well.
#
# ### BEGIN SOLUTION
# Among 2,000 random columns some follow the labels by chance, and the selection picked those using all 240 labels.
# So each fold's held-out rows had already helped to choose the columns, and were no longer unseen. When the selection
# is repeated inside each fold, the chance pattern doesn't carry over, and the AUC falls to about 0.5.
# ### END SOLUTION

# %% tags=["marking"]
ask(
    "why_noise_scored",
    kind="written",
    hint="How many of 2,000 random columns will follow the labels by luck? Whose labels did the selection look at?",
    points=2,
    rubric={
        "Says that some of so many columns fit the labels by chance": 1,
        "Says that the selection saw the labels of the held-out rows": 1,
    },
)
