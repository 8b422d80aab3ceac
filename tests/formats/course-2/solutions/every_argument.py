# %% [markdown]
# # Every argument

# %%
from grader import data_file
from grader.author import Mistake, ask, exercise, redraw, test

exercise(data=["sales.csv"], private=["held_out.csv"], givens=["marks", "sales", "prices", "folds"], mode="practice")

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import sympy
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold

marks = [4, 8, 15, 16, 23]
sales = pd.read_csv(data_file("sales.csv"), parse_dates=["day"])
prices = {"tea": np.float64(2.5), "bun": 1}
folds = KFold(3)


# %%
@redraw(seed=3, times=2)
def other_marks(rng):
    return {"marks": rng.integers(30, 90, 5).tolist()}


# %%
### BEGIN SOLUTION
total = sum(marks)
### END SOLUTION
ask("total", points=2, hint="Add them.", mistakes=[Mistake("short", 43, "One is left out.", credit=0.5, also=[62])])

# %%
### BEGIN SOLUTION
mean = total / len(marks)
### END SOLUTION
ask("mean", follows=["total"])

# %%
### BEGIN SOLUTION
spread = np.std(marks)
### END SOLUTION
ask("spread", kind="formula", also=[np.std(marks, ddof=1)])

# %%
### BEGIN SOLUTION
root = 2**0.5
### END SOLUTION
ask("root", tolerance=0.05)

# %%
### BEGIN SOLUTION
largest = "e"
### END SOLUTION
ask("largest", options=["a", "e"])

# %%
### BEGIN SOLUTION
busy = sales.loc[sales["cups"] > 2, ["day", "shop", "tips"]].reset_index(drop=True)
### END SOLUTION
ask("busy", any_order=True, extra_columns=True)

# %%
by_shop = {}
### BEGIN SOLUTION
by_shop.update(sales.groupby("shop")["cups"].sum())
### END SOLUTION
ask("by_shop")

# %%
halves = np.zeros(3)
### BEGIN SOLUTION
halves[:] = [0.5, np.nan, 1.5]
### END SOLUTION
ask("halves")

# %%
priced = sales.copy()
### BEGIN SOLUTION
priced["paid"] = priced["cups"] * prices["tea"]
### END SOLUTION
ask("priced")

# %%
### BEGIN SOLUTION
guess = 0.5
### END SOLUTION
ask("guess", at_least=0.2, at_most=0.8)

# %%
### BEGIN SOLUTION
pair = [3, 7]
### END SOLUTION
ask("pair", measure=lambda given: sum(given) == 10)


# %%
def middle(values):
    ### BEGIN SOLUTION
    return sorted(values)[len(values) // 2]
    ### END SOLUTION


ask(
    "middle",
    cases=[([3, 1, 2],), (np.array([9.5, 1.5, 4.5]),), ([7, 5, 9, 1, 3],)],
    public=2,
    per_case=True,
    forbid=["numpy.median"],
    mistakes=[Mistake("unsorted", lambda values: values[len(values) // 2], "Sort them first.")],
)

# %%
### BEGIN SOLUTION
model = LinearRegression().fit(sales[["cups"]], sales["cups"] * 2 + 1)
### END SOLUTION
ask("model", predicts=pd.read_csv(data_file("held_out.csv")))

# %%
### BEGIN SOLUTION
line = LinearRegression().fit(sales[["cups"]], sales["cups"] * 3 + 2)
### END SOLUTION
ask("line", attributes=["coef_", "intercept_"])

# %%
chart, ax = plt.subplots()
### BEGIN SOLUTION
ax.plot(range(5), marks)
ax.bar([0, 1], [2, 3])
ax.axhline(10)
ax.set(xlabel="pupil", ylabel="mark")
### END SOLUTION
ask("chart")

# %% [markdown]
# Why is the mean above some marks?
#
# ### BEGIN SOLUTION
# The large ones pull it up.
# ### END SOLUTION

# %%
ask("why", kind="written", points=3, rubric={"Names the large marks": 2, "Gives a case": 1})

# %%
### BEGIN SOLUTION
charge = 1.6e-19 * len(marks)
### END SOLUTION
ask("charge", relative_tolerance=0.01, extra_credit=True)

# %% [markdown]
# Set `ranking` to the cups of the two shops, as fractions, with the most first.

# %%
### BEGIN SOLUTION
ranking = (sales.groupby("shop")["cups"].sum() / sales["cups"].sum()).sort_values(ascending=False)
### END SOLUTION
ask("ranking", in_order=True)

# %%
### BEGIN SOLUTION
slope = sympy.diff(sympy.Symbol("x") ** 3)
### END SOLUTION
ask("slope")

# %%
### BEGIN SOLUTION
print("A sketch of the marks")
### END SOLUTION
ask("sketch", kind="manual", rubric="Any sketch.")


# %%
def twice(x):
    ### BEGIN SOLUTION
    return x + x
    ### END SOLUTION


# %%
@test("doubling", points=2, hint="Add it to itself.")
def of_two():
    """Two gives four."""
    assert twice(2) == 4


@test("doubling", hidden=True)
def of_text():
    assert twice("a") == "aa"
