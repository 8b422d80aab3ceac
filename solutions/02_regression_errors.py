# %% [markdown]
# # 2. Regression errors: how far off is a prediction?
#
# A predicted species is right or wrong. A predicted *number* is nearly always a little wrong, so the question
# becomes: by how much? There are several ways to turn many misses into one score, and they don't always agree.

# %% tags=["marking"]
from grader import data_file
from grader.author import Mistake, ask, exercise, redraw

exercise(
    data=["penguins.csv"],
    givens=["y_true", "pred_A", "pred_B", "X_train", "X_test", "y_train", "y_test"],
    mode="practice",
)

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import train_test_split

y_true = [10, 12, 8, 15, 11]
pred_A = [10, 12, 8, 15, 21]
pred_B = [13, 9, 11, 12, 14]

# %% [markdown]
# Two models have predicted five values. A is perfect four times, and then badly off. B is a little off every time.
# Which would you rather have?

# %% tags=["picture"]
fig, ax = plt.subplots(figsize=(6, 3.2))
ax.plot(range(1, 6), y_true, "k_", markersize=30, label="truth")
ax.plot(range(1, 6), pred_A, "o", label="model A")
ax.plot(range(1, 6), pred_B, "s", label="model B")
ax.set(xlabel="example", ylabel="value", xticks=range(1, 6), xlim=(0.5, 5.5))
ax.legend(loc="upper left", markerscale=0.7)
plt.show()

# %% [markdown]
# ## Two ways to average a miss
#
# The **error** on one example is the truth $y_i$ minus the prediction $\hat y_i$. Errors above and below would
# cancel in a plain mean, so we first make them positive, by squaring or by dropping the sign. That gives the **mean
# squared error** and the **mean absolute error** over $n$ examples:
#
# $$\text{MSE} = \frac{1}{n} \sum_{i=1}^{n} (y_i - \hat y_i)^2$$
#
# $$\text{MAE} = \frac{1}{n} \sum_{i=1}^{n} |y_i - \hat y_i|$$
#
# ### Question 1: MSE
#
# Set `mse_A` and `mse_B` to the MSE of each model, as numbers. You may type the arithmetic. If you use the lists,
# note that Python can't subtract one list from another; `np.array(y_true)` makes an array, which can.
#
# Here and below, leave numbers unrounded, or keep at least three significant digits.

# %%
### BEGIN SOLUTION
errors_A = np.array(y_true) - np.array(pred_A)
errors_B = np.array(y_true) - np.array(pred_B)
mse_A = np.mean(errors_A**2)
mse_B = np.mean(errors_B**2)
### END SOLUTION

# %% tags=["marking"]
# Each slip is a function of the errors, so that it serves for numbers, functions and formulas alike.
MSE_SLIPS = {
    "sum-not-mean": (
        lambda e: np.sum(e**2),
        "That is the sum of the squared errors. One step is left to get a mean.",
    ),
    "n-minus-one": (
        lambda e: np.sum(e**2) / (len(e) - 1),
        "That divides by n − 1. A plain mean divides by n.",
    ),
    "took-root": (
        lambda e: np.sqrt(np.mean(e**2)),
        "That takes a square root, which gives the RMSE. MSE has none.",
    ),
    "squared-the-mean": (
        lambda e: np.mean(e) ** 2,
        "That averages first and squares after, so errors cancel.",
    ),
}
MAE_SLIPS = {
    "sum-not-mean": (
        lambda e: np.sum(np.abs(e)),
        "That is the sum of the absolute errors, not yet their mean.",
    ),
    "no-abs": (
        np.mean,
        "The errors have kept their signs, so those above and below cancel. Drop each sign first.",
    ),
}
RMSE_SLIPS = {
    "no-root": (lambda e: np.mean(e**2), "That is the MSE. The R in RMSE is for its square root."),
    "sum-not-mean": (
        lambda e: np.sqrt(np.sum(e**2)),
        "That is the root of the sum of squares, not of their mean.",
    ),
    "n-minus-one": (
        lambda e: np.sqrt(np.sum(e**2) / (len(e) - 1)),
        "That divides by n − 1 where a mean needs n.",
    ),
    "halved": (lambda e: np.mean(e**2) / 2, "That is half the MSE: `** 1/2` is read as `** 1`, and then `/ 2`."),
    "root-too-early": (
        lambda e: np.mean(np.abs(e)),
        "A root of each square gives the MAE. Take the root last.",
    ),
}


def on_errors(slips, errors):
    return [Mistake(name, slip(errors), why, also=[slip(-errors)]) for name, (slip, why) in slips.items()]


def as_functions(slips):
    return [
        Mistake(name, lambda y, p, slip=slip: slip(y - p), why, also=[lambda y, p, slip=slip: slip(p - y)])
        for name, (slip, why) in slips.items()
    ]


ask(
    "mse_A",
    hint="Write down the five errors, square each, and average.",
    mistakes=on_errors(MSE_SLIPS, errors_A),
)
ask("mse_B", hint="A negative error has a positive square.", mistakes=on_errors(MSE_SLIPS, errors_B))

# %% [markdown]
# ### Question 2: MAE
#
# Set `mae_A` and `mae_B` to the MAE of each model, as numbers.

# %%
### BEGIN SOLUTION
mae_A = np.mean(np.abs(errors_A))
mae_B = np.mean(np.abs(errors_B))
### END SOLUTION

# %% tags=["marking"]
ask(
    "mae_A",
    hint="How far off is each prediction? Average those five.",
    mistakes=on_errors(MAE_SLIPS, errors_A),
)
ask("mae_B", hint="`np.abs` drops the signs of a whole array.", mistakes=on_errors(MAE_SLIPS, errors_B))

# %% [markdown]
# ### Question 3: pick a winner
#
# Set `better_by_mse` to the model that MSE prefers, and `better_by_mae` to the one that MAE prefers. Each is `"A"` or
# `"B"`, with the quotes.

# %%
### BEGIN SOLUTION
better_by_mse = "A" if mse_A < mse_B else "B"
better_by_mae = "A" if mae_A < mae_B else "B"
### END SOLUTION


# %% tags=["marking"]
def the_other(choice):
    why = "That model has the higher score. These scores measure error, unlike accuracy: is more of it better?"
    return [Mistake("higher-is-better", "B" if choice == "A" else "A", why)]


ask(
    "better_by_mse",
    options=["A", "B"],
    follows=["mse_A", "mse_B"],
    hint="What MSE would a perfect model have?",
    mistakes=the_other(better_by_mse),
)
ask(
    "better_by_mae",
    options=["A", "B"],
    follows=["mae_A", "mae_B"],
    hint="What MAE would a perfect model have?",
    mistakes=the_other(better_by_mae),
)

# %% [markdown]
# ### Question 4: explain
#
# MSE and MAE can rank the same two models differently. In two or three sentences, say why, using the errors of A and
# B. When would you trust MSE more?
#
# ### BEGIN SOLUTION
# A makes one miss of 10 and B makes five misses of 3. Squaring turns the 10 into 100 but each 3 into only 9, so MSE
# punishes one large miss far more than many small ones, while MAE counts every unit of error alike. MSE is the better
# guide when a single large miss is much worse than several small ones.
# ### END SOLUTION

# %% tags=["marking"]
ask(
    "why_they_disagree",
    kind="written",
    points=2,
    hint="What does squaring do to an error of 10, and to an error of 3?",
    rubric="1 point: squaring gives one large miss more weight than many small ones. "
    "1 point: a case where large misses are especially costly.",
)

# %% [markdown]
# ## Write the metrics yourself
#
# MSE is in squared units, which nobody can picture. Its square root, the **RMSE**, is back in the units of $y$.
#
# **R²** has no units at all. It compares the model's squared errors with those of always predicting $\bar y$, the
# mean of the true values being scored:
#
# $$R^2 = 1 - \frac{\sum_i (y_i - \hat y_i)^2}{\sum_i (y_i - \bar y)^2}$$
#
# It is 1 for a perfect model and 0 for predicting that mean. Despite its name, it is negative for anything worse.
#
# ### Question 5: four functions
#
# Complete `mse`, `mae`, `rmse` and `r2`. Each is called with two NumPy arrays of the same length, and returns one
# number. Write them by hand: NumPy is welcome and they may call each other, but they may not use `sklearn.metrics`.


# %%
def mse(y_true, y_pred):
    ### BEGIN SOLUTION
    return np.mean((y_true - y_pred) ** 2)
    ### END SOLUTION


def mae(y_true, y_pred):
    ### BEGIN SOLUTION
    return np.mean(np.abs(y_true - y_pred))
    ### END SOLUTION


def rmse(y_true, y_pred):
    ### BEGIN SOLUTION
    return np.sqrt(mse(y_true, y_pred))
    ### END SOLUTION


def r2(y_true, y_pred):
    ### BEGIN SOLUTION
    return 1 - np.sum((y_true - y_pred) ** 2) / np.sum((y_true - np.mean(y_true)) ** 2)
    ### END SOLUTION


# %% tags=["marking"]
pairs = [
    ([3.0, 5.0, 10.0], [4.0, 2.0, 10.5]),
    ([2.0, 4.0, 6.0, 9.0], [3.5, 3.0, 8.0, 12.0]),
    ([-1.5, 0.0, 2.5, 7.0, 4.0], [0.5, -1.0, 2.0, 3.0, 4.5]),
    ([1.0, 2.0, 3.0, 4.0], [6.0, 1.0, 5.5, -2.0]),
    ([120.0, 95.5, 143.0, 101.0, 88.0, 132.5], [110.0, 99.0, 150.0, 104.5, 70.0, 131.0]),
]
by_hand = {
    "cases": [(np.array(y), np.array(p)) for y, p in pairs],
    "public": 2,
    "forbid": ["sklearn.metrics"],
}


def sample_variance_r2(y, p):
    return 1 - np.mean((y - p) ** 2) / np.var(y, ddof=1)


SAMPLE_VARIANCE = "The top is divided by n but the bottom by n − 1, as a sample variance is. Treat the two sums alike."
SWAPPED = "The truth and the prediction have changed places. The bottom of the fraction is about the true values."

ask("mse", hint="Arrays subtract and square entry by entry.", mistakes=as_functions(MSE_SLIPS), **by_hand)
ask(
    "mae",
    hint="It is `mse` with `np.abs` in place of the square.",
    mistakes=as_functions(MAE_SLIPS),
    **by_hand,
)
ask(
    "rmse",
    follows=["mse"],
    hint="You have already written most of it. `np.sqrt` does the rest.",
    mistakes=as_functions(RMSE_SLIPS),
    **by_hand,
)
ask(
    "r2",
    points=2,
    hint="Work out the two sums separately. The bottom one doesn't involve `y_pred` at all.",
    mistakes=[
        Mistake("sample-variance", sample_variance_r2, SAMPLE_VARIANCE),
        Mistake("arguments-swapped", lambda y, p: r2(p, y), SWAPPED),
        Mistake("no-one-minus", lambda y, p: 1 - r2(y, p), "That is the fraction alone. R² takes it away from 1."),
    ],
    **by_hand,
)

# %% [markdown]
# ## A real model
#
# Can a penguin's bill length tell us its body mass? We set a fifth of the penguins aside, so that the model can be
# scored on birds that it hasn't seen. Lesson 4 says more about why.

# %%
penguins = pd.read_csv(data_file("penguins.csv"))
X = penguins[["bill_length_mm"]]
y = penguins["body_mass_g"]
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.2, random_state=42)


# %% tags=["marking"]
@redraw
def other_masses(rng):
    return {"penguins.csv": penguins.assign(body_mass_g=0.8 * y + rng.normal(500, 300, len(y)).round())}


# %% [markdown]
# ### Question 6: score a line
#
# `LinearRegression().fit(features, targets)` gives a fitted straight line, whose `.predict(features)` gives
# predictions. Fit one on `X_train` and `y_train`, and predict for `X_test`. Then set `mass_mse`, `mass_rmse`,
# `mass_mae` and `mass_r2` to its four scores against `y_test`.
#
# Use scikit-learn's functions or your own. `y_test` is a pandas Series; for your own, `y_test.to_numpy()` gives an
# array. **Compute** each number rather than typing it in: grading runs your code again on other penguins.

# %%
### BEGIN SOLUTION
line = LinearRegression().fit(X_train, y_train)
mass_pred = line.predict(X_test)
mass_mse = mse(y_test, mass_pred)
mass_rmse = np.sqrt(mass_mse)
mass_mae = mae(y_test, mass_pred)
mass_r2 = r2(y_test, mass_pred)
### END SOLUTION

# %% tags=["marking"]
train_pred, all_pred = line.predict(X_train), LinearRegression().fit(X, y).predict(X_test)
test_errors = (y_test - mass_pred).to_numpy()


def wrong_rows(metric):
    return [
        Mistake(
            "scored-on-train",
            metric(y_train, train_pred),
            "That is the score on the rows that the line was fitted on. Predict for the rows that were set aside.",
        ),
        Mistake("fitted-on-all", metric(y_test, all_pred), "That line was fitted on all rows, the test rows too."),
    ]


ask(
    "mass_mse",
    kind="formula",
    follows=["mse"],
    hint="Keep the predictions for `X_test` in a variable, and compare them with `y_test`.",
    mistakes=wrong_rows(mse) + on_errors(MSE_SLIPS, test_errors),
)
ask(
    "mass_rmse",
    kind="formula",
    follows=["mass_mse"],
    hint="It should be a believable number of grams for a bird of about 4 kg.",
    mistakes=wrong_rows(rmse) + on_errors(RMSE_SLIPS, test_errors),
)
ask(
    "mass_mae",
    kind="formula",
    follows=["mae"],
    hint="Use the same predictions. MAE is never above RMSE.",
    mistakes=wrong_rows(mae) + on_errors(MAE_SLIPS, test_errors),
)
ask(
    "mass_r2",
    kind="formula",
    follows=["r2"],
    hint="Here the order of the arguments matters: the truth comes first.",
    mistakes=[
        *wrong_rows(r2),
        Mistake("sample-variance", sample_variance_r2(y_test, mass_pred), SAMPLE_VARIANCE),
        Mistake("arguments-swapped", r2(mass_pred, y_test), SWAPPED),
    ],
)

# %% [markdown]
# ## Which to report?
#
# RMSE and MAE are in grams, so a biologist can judge them; when RMSE is far above MAE, a few large misses are at
# work. R² says how much better than "guess the mean" you did. Choose the metric before you see the results, by what a
# miss really costs.
