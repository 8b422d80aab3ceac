# %% [markdown]
# # 1. Accuracy: how often is a rule right?
#
# Researchers at Palmer Station, Antarctica, measured hundreds of penguins (Gorman, Williams and Fraser, 2014).
# Could you tell two species apart with nothing but a tape measure? In this lesson you judge a simple rule by
# counting its hits and misses, and then let the computer search for a rule of its own.

# %% tags=["marking"]
from grader import data_file
from grader.author import Mistake, ask, exercise

exercise(data=["penguins.csv"], givens=["two_species", "table"], mode="practice")

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

penguins = pd.read_csv(data_file("penguins.csv"))
two_species = penguins[penguins["species"].isin(["Adelie", "Gentoo"])]
two_species[["species", "bill_length_mm", "flipper_length_mm"]].head(3)

# %% [markdown]
# ## A rule made by eye
#
# Each dot below is one penguin. Gentoos have longer flippers, and a line at 205 mm seems to part the two clouds.

# %% tags=["picture"]
fig, ax = plt.subplots(figsize=(6, 3.6))
for kind, birds in two_species.groupby("species"):
    ax.plot(birds["flipper_length_mm"], birds["bill_length_mm"], "o", markersize=4, alpha=0.7, label=kind)
ax.axvline(205, color="grey", linestyle="--")
ax.set(xlabel="flipper length (mm)", ylabel="bill length (mm)")
ax.legend(loc="upper left")
plt.show()

# %% [markdown]
# "Gentoo if the flipper is over 205 mm, otherwise Adelie" is a **hypothesis**: a guess at the rule that leads from a
# measurement to a species. To see how good it is, we count every pairing of truth and prediction in a **crosstab**.
# Its rows are the true species, and its columns are the predicted ones.

# %%
predicted = np.where(two_species["flipper_length_mm"] > 205, "Gentoo", "Adelie")
table = pd.crosstab(two_species["species"], predicted, rownames=["true"], colnames=["predicted"])
table

# %% [markdown]
# ### Question 1: count the hits
#
# Set `n_correct` to the number of penguins whose species the rule gets right. You may read the counts off the table
# and type the arithmetic.

# %%
### BEGIN SOLUTION
n_correct = table.loc["Adelie", "Adelie"] + table.loc["Gentoo", "Gentoo"]
### END SOLUTION

# %% tags=["marking"]
total = table.to_numpy().sum()
hits = [table.loc[name, name] for name in table.index]
ask(
    "n_correct",
    hint="A prediction is right where the row and the column name the same species. How many such cells are there?",
    mistakes=[
        Mistake(
            "one-class-only",
            hits[0],
            "That counts the hits for one species only. The rule can be right about either species.",
            also=hits[1:],
        ),
        Mistake(
            "whole-row",
            table.iloc[0].sum(),
            "That adds up a whole row, which holds the misses for that species as well as the hits.",
            also=[table.iloc[1].sum()],
        ),
        Mistake("counted-errors", total - n_correct, "That counts the penguins that the rule gets wrong."),
        Mistake("counted-all", total, "That counts every penguin, the misses as well as the hits."),
    ],
)

# %% [markdown]
# ### Question 2: accuracy
#
# A count alone says little: 90 hits are excellent out of 91, and poor out of 900. So we divide.
#
# $$\text{accuracy} = \frac{\text{correct predictions}}{\text{all predictions}}$$
#
# Set `accuracy` to the rule's accuracy, as a fraction between 0 and 1. Here and below, leave fractions unrounded, or
# keep at least three significant digits.

# %%
### BEGIN SOLUTION
accuracy = n_correct / table.to_numpy().sum()
### END SOLUTION

# %% tags=["marking"]
ask(
    "accuracy",
    points=2,
    follows=["n_correct"],
    hint="Every penguin is in exactly one cell of the table, so the four cells add up to all predictions.",
    mistakes=[
        Mistake(
            "error-rate",
            1 - accuracy,
            "That is the share that the rule gets wrong. Accuracy counts the hits.",
        ),
        Mistake("count-not-fraction", n_correct, "That is the number of hits. What share of all penguins is it?"),
        Mistake(
            "one-class-only",
            hits[0] / total,
            "That uses the hits of one species only. Accuracy is about all the penguins together.",
            also=[hits[1] / total, *(hits / table.sum(axis="columns")), *(hits / table.sum(axis="index"))],
        ),
    ],
)

# %% [markdown]
# ### Question 3: error rate
#
# The **error rate** is the share of predictions that are wrong. Set `error_rate` to it, as a fraction.

# %%
### BEGIN SOLUTION
error_rate = 1 - accuracy
### END SOLUTION

# %% tags=["marking"]
ask(
    "error_rate",
    follows=["accuracy"],
    hint="Each prediction is either right or wrong. What must the two shares add up to?",
    mistakes=[
        Mistake("count-not-fraction", total - n_correct, "That is the number of misses. What share of all is it?"),
        Mistake("accuracy-instead", accuracy, "That is the share that the rule gets right, not wrong."),
    ],
)

# %% [markdown]
# ## Good compared with what?
#
# An accuracy means little until you know what *no* skill would score. The simplest **baseline** never looks at the
# penguin: it always names the commoner species.
#
# ### Question 4: the baseline
#
# Set `baseline_accuracy` to the accuracy of that baseline on `two_species`, as a fraction.

# %%
### BEGIN SOLUTION
baseline_accuracy = table.sum(axis="columns").max() / table.to_numpy().sum()
### END SOLUTION

# %% tags=["marking"]
ask(
    "baseline_accuracy",
    hint="The baseline is right about every penguin of one species. Add along the rows to see how many each has.",
    mistakes=[
        Mistake(
            "minority-class",
            table.sum(axis="columns").min() / total,
            "That is the score for always naming the rarer species. Which one has more penguins?",
        ),
        Mistake(
            "predicted-counts",
            table.sum(axis="index").max() / total,
            "That adds down a column, which counts the rule's predictions. The true species are in the rows.",
        ),
        Mistake("coin-flip", 0.5, "A coin would score that. The two species aren't equally common here."),
    ],
)

# %% [markdown]
# ### Question 5: any crosstab
#
# Complete `accuracy_from_table(table)` so that it returns the accuracy, as a fraction, for any crosstab like the one
# above: a DataFrame of counts, with true classes as row labels and predicted classes as column labels.
#
# There may be more than two classes, with any names. And a class that is never predicted has **no column**, as "cat"
# has none here, where 9 of 12 predictions are right:
#
# | true ↓ predicted → | dog | fox |
# |---|---|---|
# | **cat** | 2 | 0 |
# | **dog** | 5 | 1 |
# | **fox** | 0 | 4 |


# %%
def accuracy_from_table(table):
    ### BEGIN SOLUTION
    right = sum(table.loc[label, label] for label in table.index if label in table.columns)
    return right / table.to_numpy().sum()
    ### END SOLUTION


# %% tags=["marking"]
def crosstab(counts, rows, columns=None):
    return pd.DataFrame(counts, index=rows, columns=columns or rows)


def first_two(table):
    return table.iloc[0, 0] + table.iloc[1, 1]


ask(
    "accuracy_from_table",
    points=3,
    hint="Go through the row labels. Where a label is also among `table.columns`, `table.loc` finds its hits.",
    cases=[
        (crosstab([[8, 2], [1, 5]], ["no", "yes"]),),
        (crosstab([[6, 1, 0], [2, 7, 1], [0, 3, 9]], ["ash", "elm", "oak"]),),
        (crosstab([[2, 0], [5, 1], [0, 4]], ["cat", "dog", "fox"], ["dog", "fox"]),),
        (crosstab([[30, 12], [7, 21]], ["ham", "spam"]),),
        (crosstab([[9, 1, 0, 2], [0, 6, 3, 1], [1, 1, 8, 0], [2, 0, 1, 12]], ["a", "b", "c", "d"]),),
        (crosstab([[40, 3], [11, 6], [2, 25]], ["bus", "car", "van"], ["bus", "van"]),),
    ],
    public=3,
    mistakes=[
        Mistake(
            "two-classes-only",
            lambda table: first_two(table) / table.to_numpy().sum(),
            "Your function uses just two classes. A table can have any number of them.",
            also=[lambda table: first_two(table) / table.iloc[:2, :2].to_numpy().sum()],
        ),
        Mistake(
            "by-position",
            lambda table: np.trace(table) / table.to_numpy().sum(),
            "The diagonal holds the hits only while every class has a column. Match rows to columns by label.",
            credit=0.5,
            also=[lambda table: sum(table.iloc[i, i] for i in range(len(table))) / table.to_numpy().sum()],
        ),
        Mistake(
            "assumes-every-column",
            lambda table: sum(table.loc[name, name] for name in table.index) / table.to_numpy().sum(),
            "Matching by label is the right idea, but a class that is never predicted has no column to look up.",
            credit=0.5,
        ),
    ],
)

# %% [markdown]
# ## Let the computer search
#
# We picked 205 mm by eye. All the rules "Gentoo if this measurement is over *t*", one for each threshold *t*, form a
# **hypothesis class**. A **learning algorithm** is a search through such a class for the rule with the fewest errors.
#
# ### Question 6: learn a threshold
#
# Use **bill length** this time. Among all rules "Gentoo if `bill_length_mm` is over *t*, otherwise Adelie", the best
# still gets some penguins of `two_species` wrong. Set `fewest_errors` to how many, as a whole number.
#
# Go in steps. First count the errors of one rule, such as *t* = 40. Then do the same in a loop, and keep the smallest
# count. A rule changes only when *t* passes some penguin's bill length, so those lengths are the thresholds to try.

# %%
### BEGIN SOLUTION
bills = two_species["bill_length_mm"].to_numpy()
is_gentoo = (two_species["species"] == "Gentoo").to_numpy()
fewest_errors = min(((bills > threshold) != is_gentoo).sum() for threshold in bills)
### END SOLUTION


# %% tags=["marking"]
def errors_by_threshold(column):
    values = two_species[column].to_numpy()
    return {threshold: ((values > threshold) != is_gentoo).sum() for threshold in np.unique(values)}


by_bill = errors_by_threshold("bill_length_mm")
best = [threshold for threshold, errors in by_bill.items() if errors == fewest_errors]
ask(
    "fewest_errors",
    points=2,
    hint="The predictions change only at a bill length that occurs in the data. Try each, and count its misses.",
    mistakes=[
        Mistake(
            "wrong-measurement",
            min(errors_by_threshold("flipper_length_mm").values()),
            "That is the best that flipper length can do. This question is about bill length.",
        ),
        Mistake(
            "threshold-not-count",
            best[0],
            "That is a best threshold. How many errors does it make?",
            also=best[1:],
        ),
        Mistake("rate-not-count", fewest_errors / total, "That is the error rate. Give the number of penguins."),
    ],
)

# %% [markdown]
# ## What this doesn't tell you
#
# Both rules were chosen by looking at these very penguins, so their misses here are **training errors**. What we
# really care about is **generalisation**: how often a rule is right about the next penguin, which it has never seen.
# Lesson 4 shows how to measure that.
