# %% [markdown]
# # 8. More than two classes: whose score is it?
#
# With three species there is no single positive class. So each takes a turn at being positive, against all the rest.
# That gives three precisions and three recalls, and a new question: how should they be boiled down to one number?

# %% tags=["marking"]
from grader import data_file
from grader.author import Mistake, ask, exercise, redraw

exercise(data=["penguins.csv"], givens=["y_test", "y_pred", "cm"], mode="practice")

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.metrics import ConfusionMatrixDisplay, confusion_matrix
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier

penguins = pd.read_csv(data_file("penguins.csv"))
X = penguins[["bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g"]]
y = penguins["species"]
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.2, random_state=42)

species = ["Adelie", "Chinstrap", "Gentoo"]
y_pred = KNeighborsClassifier().fit(X_train, y_train).predict(X_test)
cm = confusion_matrix(y_test, y_pred, labels=species)


# %% tags=["marking"]
@redraw
def other_predictions(rng):
    other = np.where(rng.random(len(y_pred)) < 0.4, rng.choice(species, len(y_pred)), y_pred).astype(y_pred.dtype)
    return {"y_pred": other, "cm": confusion_matrix(y_test, other, labels=species)}


# %% [markdown]
# These are KNN's predictions from lesson 4. `cm` is a NumPy array, with the truth in its rows and the predictions in
# its columns.

# %% tags=["picture"]
fig, ax = plt.subplots(figsize=(3.8, 3.8))
ConfusionMatrixDisplay(cm, display_labels=species).plot(ax=ax, cmap="Blues", colorbar=False)
plt.show()

# %% [markdown]
# For any one species, the true positives are its cell on the diagonal. Its **precision** is that cell's share of all
# the penguins *predicted* to be that species. Its **recall** is that cell's share of all that *really are*.
#
# **Compute** the numbers in this notebook from `cm`, or from `y_test` and `y_pred`, rather than typing in the counts:
# grading runs your code again on other predictions. Leave the results unrounded.
#
# ### Question 1: one score for each species
#
# Set `precisions` and `recalls` to three fractions each, as an array or a list, in the order Adelie, Chinstrap,
# Gentoo. `np.diag(cm)` gives the diagonal. `cm.sum(axis=0)` adds down each column, and `cm.sum(axis=1)` along each row.

# %%
### BEGIN SOLUTION
precisions = np.diag(cm) / cm.sum(axis=0)
recalls = np.diag(cm) / cm.sum(axis=1)
### END SOLUTION

# %% tags=["marking"]
of_everyone = Mistake("divided-by-all", np.diag(cm) / cm.sum(), "That divides by all the penguins, of any species.")
ask(
    "precisions",
    kind="formula",
    points=2,
    also=[pd.Series(precisions, species)],
    hint="Where in the matrix are all the penguins that were predicted to be Adelie: in a row, or in a column?",
    mistakes=[
        Mistake("wrong-axis", recalls, "That divides by the row totals, the true counts, which gives recall."),
        of_everyone,
    ],
)
ask(
    "recalls",
    kind="formula",
    points=2,
    also=[pd.Series(recalls, species)],
    hint="Where in the matrix are all the penguins that really are Adelie: in a row, or in a column?",
    mistakes=[
        Mistake(
            "wrong-axis",
            precisions,
            "That divides by the column totals, the predictions, which gives precision.",
        ),
        of_everyone,
    ],
)

# %% [markdown]
# ### Question 2: F1 for each species
#
# Set `f1s` to the three F1 scores, in the same order. As in lesson 3, $F_1 = 2PR / (P + R)$.

# %%
### BEGIN SOLUTION
f1s = 2 * precisions * recalls / (precisions + recalls)
### END SOLUTION

# %% tags=["marking"]
ask(
    "f1s",
    kind="formula",
    points=2,
    follows=["precisions", "recalls"],
    also=[pd.Series(f1s, species)],
    hint="Arrays multiply, add and divide entry by entry, so the formula works on all three at once.",
    mistakes=[
        Mistake(
            "arithmetic-mean",
            (precisions + recalls) / 2,
            "Those are ordinary means. F1 is the harmonic mean.",
        ),
        Mistake("missing-factor-two", f1s / 2, "Each is half of what it should be. Look at the formula again."),
    ],
)

# %% [markdown]
# ## Three ways to average
#
# | average | how | who gets an equal say |
# |---|---|---|
# | **macro** | the plain mean of the classes' F1 scores | each class |
# | **weighted** | their mean, weighted by the classes' true sizes | each class, by its size |
# | **micro** | add up TP, FP and FN over all classes, then take one F1: $2TP / (2TP + FP + FN)$ | each penguin |
#
# ### Question 3: macro and micro
#
# Set `macro_f1` and `micro_f1`, each as one fraction.

# %%
### BEGIN SOLUTION
macro_f1 = np.mean(f1s)
hits = np.trace(cm)
misses = cm.sum() - hits
micro_f1 = 2 * hits / (2 * hits + misses + misses)
### END SOLUTION

# %% tags=["marking"]
weighted = Mistake(
    "weighted",
    np.average(f1s, weights=cm.sum(axis=1)),
    "That is the weighted average, in which each species' F1 counts by its size.",
)
ask(
    "macro_f1",
    kind="formula",
    points=2,
    follows=["f1s"],
    hint="You already have the three numbers that it is made from.",
    mistakes=[
        weighted,
        Mistake(
            "f1-of-averages",
            2 / (1 / np.mean(precisions) + 1 / np.mean(recalls)),
            "That is the F1 of the mean precision and the mean recall. Take each F1 first, and average last.",
        ),
        Mistake("micro-instead", micro_f1, "That is the micro average, which pools all the penguins."),
    ],
)
ask(
    "micro_f1",
    kind="formula",
    points=2,
    hint="Each penguin off the diagonal is a false positive for one species, and a false negative for another.",
    mistakes=[
        Mistake("macro-instead", macro_f1, "That is the macro average. For micro, pool the counts first."),
        weighted,
    ],
)

# %% [markdown]
# Does the micro score look familiar? When each row has exactly one class, it is simply the accuracy.
#
# ### Question 4: who is let down?
#
# Set `weakest_class` to the species with the lowest F1: `"Adelie"`, `"Chinstrap"` or `"Gentoo"`. You may type it.

# %%
### BEGIN SOLUTION
weakest_class = species[np.argmin(f1s)]
### END SOLUTION

# %% tags=["marking"]
ask(
    "weakest_class",
    options=species,
    follows=["f1s"],
    hint="Print `f1s`, or look for the row of the matrix with most of its penguins off the diagonal.",
    mistakes=[Mistake("strongest-instead", species[np.argmax(f1s)], "That species has the highest F1.")],
)

# %% [markdown]
# ### Question 5: explain
#
# In two or three sentences: why do your macro and micro scores differ so much? Give one situation in which you would
# report the macro average, and one for the micro average.
#
# ### BEGIN SOLUTION
# The model almost never finds a Chinstrap. They are only 12 of 69 penguins, so they barely dent the micro score, but
# they are a full third of the macro score. Report macro when each class matters alike, as when monitoring a rare
# species, and micro when every case counts the same and only the total number of errors matters.
# ### END SOLUTION

# %% tags=["marking"]
ask(
    "which_average",
    kind="written",
    points=2,
    hint="How much of each average does the smallest class account for?",
    rubric="1 point: the small, badly predicted class weighs more in macro than in micro. "
    "1 point: a fitting situation for each.",
)

# %% [markdown]
# ## One number hides things
#
# Whichever average you report, name it, and show the scores by class beside it. scikit-learn's
# `classification_report(y_test, y_pred)` prints them all.
