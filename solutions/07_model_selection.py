# %% [markdown]
# # 7. Model selection: choose without peeking
#
# There are two jobs here, and they must not share their data. **Selection** picks the best of several models.
# **Assessment** says how good the pick is. If the test rows help you choose, then the winner is partly whichever model
# was lucky on them, and its test score is too high.
#
# So: choose by cross-validation on the training rows, and touch the test rows once, at the very end.

# %% tags=["marking"]
from grader import data_file
from grader.author import Mistake, ask, exercise, redraw

exercise(
    data=["penguins.csv"], givens=["X", "y", "X_train", "X_test", "y_train", "y_test", "candidates"], mode="practice"
)

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.model_selection import KFold, cross_val_score, train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

penguins = pd.read_csv(data_file("penguins.csv"))
X = penguins[["bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g"]]
y = penguins["species"]
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.2, random_state=42)

folds = KFold(n_splits=5, shuffle=True, random_state=42)
candidates = {"knn": KNeighborsClassifier(), "tree": DecisionTreeClassifier(max_depth=4, random_state=42)}

# %% tags=["marking"]
from sklearn.base import clone

TREES = {depth: DecisionTreeClassifier(max_depth=depth, random_state=42) for depth in range(1, 13)}


def cv_mean_of(models, X, y):
    return {name: cross_val_score(model, X, y, cv=folds).mean() for name, model in models.items()}


def winner(scores):
    return max(scores, key=scores.get)


def scored(models, fit_on, score_on):
    return {name: clone(model).fit(*fit_on).score(*score_on) for name, model in models.items()}


@redraw
def other_winners(rng):
    """Noisy measurements on one scale, which suit KNN. Drawn until one depth wins clearly."""
    while True:
        other = (X - X.mean()) / X.std() + rng.normal(10, 0.9, X.shape)
        by_depth = cv_mean_of(TREES, other.loc[X_train.index], y_train)
        runner_up, best = sorted(by_depth.values())[-2:]
        if best - runner_up > 0.002 and winner(by_depth) != 4:
            return {"penguins.csv": penguins.assign(**other)}


@redraw
def other_test_rows(rng):
    """The training rows stay as they are, so whatever changes a choice here has come from the test rows."""
    other_X, other_y = X.copy(), y.copy()
    other_X.loc[X_test.index, "bill_length_mm"] += rng.normal(0, 25, len(X_test)).clip(-20)
    knn = KNeighborsClassifier().fit(X_train, y_train)
    other_y[X_test.index] = knn.predict(other_X.loc[X_test.index])
    return {"penguins.csv": penguins.assign(**other_X, species=other_y)}


# %% tags=["picture"]
fig, ax = plt.subplots(figsize=(6, 2.4))
for turn in range(5):
    ax.barh(turn + 1, 80, color="#d4e4f4", label="fit" if turn == 0 else None)
    ax.barh(turn + 1, 16, left=16 * turn, color="C0", label="validate" if turn == 0 else None)
ax.barh(3, 19, height=4.8, left=81, color="C1", label="test: locked away")
ax.set(xlabel="share of the rows (%)", ylabel="turn", yticks=range(1, 6), xlim=(0, 100))
ax.legend(ncols=3, loc="lower center", bbox_to_anchor=(0.5, 1), frameon=False)
plt.show()

# %% [markdown]
# **Compute** every answer in this notebook from the variables above, even a name or a depth that you could read off
# and type. Grading runs your code again on other penguins, where other models win. Leave the scores unrounded.
#
# ### Question 1: compare the candidates
#
# Cross-validate each model in `candidates` on `X_train` and `y_train`, with `cv=folds`. Set `cv_means` to a dict from
# each name to its mean accuracy, in the form `{"knn": 0.5, "tree": 0.5}`.

# %%
### BEGIN SOLUTION
cv_means = {name: cross_val_score(model, X_train, y_train, cv=folds).mean() for name, model in candidates.items()}
### END SOLUTION

# %% tags=["marking"]
train, test = (X_train, y_train), (X_test, y_test)
USED_TEST = "That cross-validates on all of `X`, so the test rows have had a say. Use the training rows only."
ask(
    "cv_means",
    kind="formula",
    points=2,
    hint="Loop over `candidates.items()`. `cross_val_score` gives five scores for each, and you want their mean.",
    mistakes=[
        Mistake("used-test-rows", cv_mean_of(candidates, X, y), USED_TEST),
        Mistake("scored-on-test", scored(candidates, train, test), "Those are test scores, not cross-validation."),
        Mistake(
            "stratified-folds",
            {name: cross_val_score(model, *train, cv=5).mean() for name, model in candidates.items()},
            "Those come from scikit-learn's default folds. Pass `cv=folds`.",
        ),
    ],
)

# %% [markdown]
# ### Question 2: choose
#
# Set `best_name` to the name of the candidate that you would choose, worked out by your code.

# %%
### BEGIN SOLUTION
best_name = max(cv_means, key=cv_means.get)
### END SOLUTION

# %% tags=["marking"]
ON_TEST = "Your choice follows the test rows: it changed when only they did. Choose by cross-validation instead."
ask(
    "best_name",
    kind="formula",
    options=list(candidates),
    follows=["cv_means"],
    hint="Left to itself, `max` of a dict compares the names. Its argument `key` makes it compare something else.",
    mistakes=[Mistake("chosen-on-test", winner(scored(candidates, train, test)), ON_TEST)],
)

# %% [markdown]
# ### Question 3: tune a setting
#
# A tree's depth is a choice like any other, and the same rule holds. Try `DecisionTreeClassifier(max_depth=depth,
# random_state=42)` for each depth 1, 2, …, 12. Set `best_depth` to the one with the highest mean accuracy over `folds`
# on the training rows. If several tie, take the smallest: the simpler tree.

# %%
### BEGIN SOLUTION
depth_means = [
    cross_val_score(DecisionTreeClassifier(max_depth=depth, random_state=42), X_train, y_train, cv=folds).mean()
    for depth in range(1, 13)
]
best_depth = np.argmax(depth_means) + 1
### END SOLUTION

# %% tags=["marking"]
ask(
    "best_depth",
    kind="formula",
    points=2,
    hint="Collect the twelve means. Both `max` and `np.argmax` take the first of a tie; position 0 is depth 1.",
    mistakes=[
        Mistake("chosen-on-test", winner(scored(TREES, train, test)), ON_TEST),
        Mistake(
            "chosen-on-train",
            winner(scored(TREES, train, train)),
            "That depth does best on the rows that it was fitted on, which rewards memorising. Cross-validate.",
        ),
        Mistake("used-test-rows", winner(cv_mean_of(TREES, X, y)), USED_TEST),
        Mistake("position-not-depth", best_depth - 1, "That is a position in the list, and those start at 0."),
        Mistake(
            "largest-on-tie",
            12 - np.argmax(depth_means[::-1]),
            "Several depths tie, and that is the largest of them. Keep the first.",
            credit=0.5,
        ),
    ],
)

# %% [markdown]
# ### Question 4: open the envelope
#
# Back to the winner of question 2, just as it stands: question 3 plays no part here. Fit `candidates[best_name]` on all
# the training rows, and set `final_accuracy` to its accuracy on the test rows. This is the number to report, even if
# you like it less than the cross-validated one.

# %%
### BEGIN SOLUTION
final_accuracy = candidates[best_name].fit(X_train, y_train).score(X_test, y_test)
### END SOLUTION

# %% tags=["marking"]
ask(
    "final_accuracy",
    kind="formula",
    points=2,
    follows=["best_name"],
    hint="`cross_val_score` worked on copies, so the candidate itself still needs its `fit`.",
    mistakes=[
        Mistake("scored-on-train", scored(candidates, train, train)[best_name], "That is the training score."),
        Mistake(
            "fitted-on-all",
            scored(candidates, (X, y), test)[best_name],
            "That model was fitted on all rows, so it had seen the test rows.",
        ),
        Mistake(
            "tuned-tree-instead",
            clone(TREES[best_depth]).fit(*train).score(*test),
            "That assesses the tree of question 3. This question is about the winner of question 2.",
            credit=0.5,
        ),
        Mistake(
            "cv-score-reported",
            cv_means[best_name],
            "That is the score that you chose by, so it leans high. Assess on rows that played no part in the choice.",
        ),
    ],
)

# %% [markdown]
# ## A quieter way to peek
#
# KNN goes by distance, so units matter to it: body mass in grams swamps the lengths in millimetres. A
# `StandardScaler` puts all columns on one scale. But a scaler *learns* too, each column's mean and spread, and
# whatever learns must learn from the training rows alone. Otherwise the test rows **leak** into the model.
#
# ### Question 5: scale without leaking
#
# Put a `StandardScaler()` in front of a `KNeighborsClassifier()`, fit them on the training rows, and set
# `scaled_predictions` to the predicted species for the rows of `X_test`, as an array or a list.
# `make_pipeline(first, second)` joins two steps into one model, with one `fit` and one `predict`.

# %%
### BEGIN SOLUTION
pipeline = make_pipeline(StandardScaler(), KNeighborsClassifier())
scaled_predictions = pipeline.fit(X_train, y_train).predict(X_test)
### END SOLUTION


# %% tags=["marking"]
def knn_after(scale_train, scale_test):
    return KNeighborsClassifier().fit(scale_train(X_train), y_train).predict(scale_test(X_test))


leaky = StandardScaler().fit(X).transform
ask(
    "scaled_predictions",
    kind="formula",
    points=3,
    hint="Fit the whole pipeline on the training rows. It then scales the test rows with what it learned there.",
    mistakes=[
        Mistake(
            "scaler-saw-test-rows",
            knn_after(leaky, leaky),
            "Your scaler learned from the test rows. Fit it on `X_train` alone, and only `transform` the test rows.",
            also=[knn_after(StandardScaler().fit_transform, StandardScaler().fit_transform)],
        ),
        Mistake(
            "not-scaled",
            knn_after(np.asarray, np.asarray),
            "Those are KNN's predictions without any scaling.",
        ),
        Mistake(
            "test-rows-not-scaled",
            knn_after(StandardScaler().fit_transform, np.asarray),
            "The model was fitted on scaled rows, but asked about unscaled ones.",
        ),
    ],
)

# %% [markdown]
# ## Why this is hard to catch
#
# On these penguins, choosing by the test scores would have given you the very same model and depth. Cross-validating on
# all the rows picks another depth, but one that looks just as sensible. Leaks rarely show in the result, so you have
# to find them in the method.
#
# Ask of every step: if the test rows were different, would this step come out differently? Only the final predictions
# and their score may.
