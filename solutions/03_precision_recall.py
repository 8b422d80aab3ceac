# %% [markdown]
# # 3. Precision and recall: which mistakes does a model make?
#
# A test for diabetes can go wrong in two ways: it can alarm someone who is well, or miss someone who is ill. Accuracy
# lumps the two together. In this lesson you take them apart.
#
# The data are health records of 332 women of Pima (Akimel O'odham) heritage in Arizona, collected by the US National
# Institute of Diabetes and Digestive and Kidney Diseases. The column `type` says whether each had diabetes.

# %% tags=["marking"]
from grader import data_file
from grader.author import Mistake, ask, exercise

exercise(data=["pima.csv"], givens=["y_true", "y_pred", "cm"], mode="practice")

# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import ConfusionMatrixDisplay, confusion_matrix

pima = pd.read_csv(data_file("pima.csv"))
features = pima.drop(columns="type")
y_true = pima["type"].to_numpy(dtype=str)
y_pred = LogisticRegression(solver="newton-cholesky").fit(features, y_true).predict(features)

# %% [markdown]
# We have fitted a logistic regression on all seven measurements, and asked it about the very same women. That flatters
# the model (lesson 4 explains why), but it will do for learning to count.
#
# ## The confusion matrix
#
# Rows are the truth and columns are the prediction, both in the order No, Yes.

# %%
cm = confusion_matrix(y_true, y_pred, labels=["No", "Yes"])

# %% tags=["picture"]
fig, ax = plt.subplots(figsize=(3.4, 3.4))
ConfusionMatrixDisplay(cm, display_labels=["No", "Yes"]).plot(ax=ax, cmap="Blues", colorbar=False)
plt.show()

# %% [markdown]
# The class that we are looking for is called **positive**, however bad the news: here it is "Yes". Each cell has a
# two-word name. The second word is what the model *said*, and the first is whether that was right. So a **false
# negative** is a woman who was told "No", wrongly.
#
# ### Question 1: name the cells
#
# Set `tn`, `fp`, `fn` and `tp` to the numbers of true negatives, false positives, false negatives and true positives.
# You may type them in or take them from `cm`.

# %%
### BEGIN SOLUTION
tn, fp, fn, tp = cm.ravel()
### END SOLUTION

# %% tags=["marking"]
POSITIVE = 'That treats "No" as the positive class. Here the positive class is "Yes".'
TRANSPOSED = "That is the other kind of error. Rows are the truth and columns the prediction: what did the model say?"
ask("tn", points=0.5, hint='Told "No", and rightly.', mistakes=[Mistake("wrong-positive", tp, POSITIVE)])
ask("fp", points=0.5, hint='Told "Yes", but truly "No".', mistakes=[Mistake("transposed", fn, TRANSPOSED)])
ask("fn", points=0.5, hint='Told "No", but truly "Yes".', mistakes=[Mistake("transposed", fp, TRANSPOSED)])
ask("tp", points=0.5, hint='Told "Yes", and rightly.', mistakes=[Mistake("wrong-positive", tn, POSITIVE)])

# %% [markdown]
# ## Two questions to ask of a classifier
#
# **Precision:** when it says "Yes", how often is it right? **Recall:** of those who really are "Yes", how many does it
# find?
#
# $$\text{precision} = \frac{TP}{TP + FP}$$
#
# $$\text{recall} = \frac{TP}{TP + FN}$$
#
# They pull against each other. A model that says "Yes" only when it is very sure has few false positives, so high
# precision, but it misses many, so low recall.
#
# ### Question 2: precision and recall
#
# Set `precision` and `recall`, as fractions between 0 and 1. Here and below, leave fractions unrounded, or keep at
# least three significant digits.

# %%
### BEGIN SOLUTION
precision = tp / (tp + fp)
recall = tp / (tp + fn)
### END SOLUTION

# %% tags=["marking"]
AS_RECALL = 'That divides by everyone who really is positive, which gives recall. Precision is about those told "Yes".'
AS_PRECISION = "That divides by everyone predicted positive, which gives precision. Recall is about who really is."
ACCURACY = "That is the accuracy, which counts both classes. This measure looks only at the positive one."
ask(
    "precision",
    points=2,
    follows=["tp", "fp"],
    hint='Which two cells hold the women who were told "Yes"? What share of them has diabetes?',
    mistakes=[
        Mistake("swapped-with-recall", recall, AS_RECALL),
        Mistake("wrong-positive", tn / (tn + fn), POSITIVE),
        Mistake("accuracy-instead", (tp + tn) / cm.sum(), ACCURACY),
    ],
)
ask(
    "recall",
    points=2,
    follows=["tp", "fn"],
    hint="Which two cells hold the women who have diabetes? What share of them did the model find?",
    mistakes=[
        Mistake("swapped-with-precision", precision, AS_PRECISION),
        Mistake(
            "wrong-positive",
            tn / (tn + fp),
            f"{POSITIVE} The recall of the negative class is called specificity.",
        ),
        Mistake("accuracy-instead", (tp + tn) / cm.sum(), ACCURACY),
    ],
)

# %% [markdown]
# ### Question 3: F1
#
# When one number is wanted, **F1** takes the *harmonic* mean of precision $P$ and recall $R$. It stays near the lower
# of the two, so a model can't buy a good F1 by giving up on either.
#
# $$F_1 = \frac{2 P R}{P + R}$$
#
# Set `f1`, as a fraction.

# %%
### BEGIN SOLUTION
f1 = 2 * precision * recall / (precision + recall)
### END SOLUTION

# %% tags=["marking"]
ARITHMETIC = "That is the ordinary mean of precision and recall. F1 is their harmonic mean, which is lower."
FACTOR = "That is half of what it should be: a mean of two numbers lies between them. Look at the formula's top line."
ask(
    "f1",
    points=2,
    follows=["precision", "recall"],
    hint="Put brackets round the sum at the bottom. The result lies between your precision and your recall.",
    mistakes=[
        Mistake("arithmetic-mean", (precision + recall) / 2, ARITHMETIC),
        Mistake("missing-factor-two", f1 / 2, FACTOR),
    ],
)

# %% [markdown]
# ### Question 4: why not just accuracy?
#
# Our model's accuracy is about 0.79. Now imagine a useless test that tells every one of these women "No". Its recall
# is 0. Set `always_no_accuracy` to its accuracy, as a fraction.

# %%
### BEGIN SOLUTION
always_no_accuracy = (tn + fp) / cm.sum()
### END SOLUTION

# %% tags=["marking"]
ask(
    "always_no_accuracy",
    follows=["tn", "fp"],
    hint="It is right about every woman who is well. Which cells hold them?",
    mistakes=[
        Mistake("true-negatives-only", tn / cm.sum(), "That leaves out the well women whom our model alarmed."),
        Mistake("predicted-counts", (tn + fn) / cm.sum(), 'That counts who was told "No", not who really is well.'),
        Mistake("always-yes", (tp + fn) / cm.sum(), 'That is the accuracy of always saying "Yes".'),
    ],
)

# %% [markdown]
# ### Question 5: for any labels
#
# Complete `precision_of`, `recall_of` and `f1_of`. Each is called with two NumPy arrays of labels, of the same
# length, and with the label that counts as `positive`, which may be `"Yes"`, `"spam"`, `1` or anything else. All
# other labels are negative. Each returns a fraction, or **`0.0` where it would have to divide by zero**.
#
# Write them by hand: they may use NumPy and each other, but not `sklearn.metrics`.


# %%
def precision_of(y_true, y_pred, positive):
    ### BEGIN SOLUTION
    said_positive = y_pred == positive
    return np.mean(y_true[said_positive] == positive) if said_positive.any() else 0.0
    ### END SOLUTION


def recall_of(y_true, y_pred, positive):
    ### BEGIN SOLUTION
    is_positive = y_true == positive
    return np.mean(y_pred[is_positive] == positive) if is_positive.any() else 0.0
    ### END SOLUTION


def f1_of(y_true, y_pred, positive):
    ### BEGIN SOLUTION
    p, r = precision_of(y_true, y_pred, positive), recall_of(y_true, y_pred, positive)
    return 2 * p * r / (p + r) if p + r else 0.0
    ### END SOLUTION


# %% tags=["marking"]
def case(truth, said, positive):
    return np.array(truth.split()), np.array(said.split()), positive


by_hand = {
    "public": 4,
    "forbid": ["sklearn.metrics"],
    "cases": [
        case("Yes Yes Yes No No No No", "Yes No No Yes No No No", "Yes"),
        case("spam ham spam ham spam", "spam spam spam spam ham", "spam"),
        case("Yes No No", "No No No", "Yes"),
        case("No No No", "Yes No No", "Yes"),
        case("Yes Yes No No No No Yes No", "Yes No No No Yes Yes Yes No", "No"),
        (np.array([1, 0, 1, 1, 0, 1, 0, 1, 1]), np.array([1, 1, 0, 1, 0, 0, 0, 1, 0]), 1),
        (np.array([1, 0, 0, 1, 0, 1, 1]), np.array([0, 0, 1, 0, 0, 0, 1]), 0),
        case("Yes No Yes No", "No Yes No No", "Yes"),
        case("cat cat cat dog dog fox fox fox", "cat cat dog fox cat dog cat fox", "cat"),
    ],
}


def slips_of(metric, empty):
    """The mistakes that all three functions share. `empty` says when the metric would divide by zero."""

    def unguarded(outcome):
        return lambda y, p, positive: outcome() if empty(y, p, positive) else metric(y, p, positive)

    return [
        Mistake(
            "ignores-positive",
            lambda y, p, positive: metric(y, p, "Yes"),
            "Your function has one label built in. Compare with the argument `positive` instead.",
            also=[lambda y, p, positive: metric(y, p, 1)],
        ),
        Mistake(
            "wrong-positive",
            lambda y, p, positive: metric(y != positive, p != positive, True),
            "That scores the class that is not `positive`.",
        ),
        Mistake(
            "divides-by-zero",
            unguarded(lambda: np.nan),
            "The formula is right, but the bottom of the fraction can be 0. Test for that first, and return 0.0.",
            credit=0.5,
            also=[unguarded(lambda: 1 / 0)],
        ),
    ]


def mean_of_both(y, p, positive):
    return (precision_of(y, p, positive) + recall_of(y, p, positive)) / 2


ask(
    "precision_of",
    points=2,
    hint="`y_pred == positive` is an array of True and False. `&` combines two of those, and `.sum()` counts.",
    mistakes=[
        Mistake("swapped-with-recall", recall_of, AS_RECALL.replace('told "Yes"', "predicted positive")),
        Mistake("accuracy-instead", lambda y, p, positive: np.mean(y == p), ACCURACY),
        *slips_of(precision_of, lambda y, p, positive: positive not in p),
    ],
    **by_hand,
)
ask(
    "recall_of",
    points=2,
    hint="The top is the same as for precision. The bottom counts the positives in `y_true`.",
    mistakes=[
        Mistake("swapped-with-precision", precision_of, AS_PRECISION),
        *slips_of(recall_of, lambda y, p, positive: positive not in y),
    ],
    **by_hand,
)
ask(
    "f1_of",
    points=2,
    follows=["precision_of", "recall_of"],
    hint="Call your other two functions. What if both return 0?",
    mistakes=[
        Mistake("arithmetic-mean", mean_of_both, ARITHMETIC),
        Mistake("missing-factor-two", lambda *arguments: f1_of(*arguments) / 2, FACTOR),
        *slips_of(f1_of, lambda *arguments: mean_of_both(*arguments) == 0),
    ],
    **by_hand,
)

# %% [markdown]
# ### Question 6: which matters more?
#
# Set each name to `"precision"` or `"recall"`, whichever you would watch more closely.
#
# - `screening_metric`: a cancer screening, where positive means "has cancer". A missed cancer costs most.
# - `credit_metric`: a lender, where positive means "approve the loan". Approving a bad loan costs most.

# %%
### BEGIN SOLUTION
screening_metric = "recall"
credit_metric = "precision"
### END SOLUTION

# %% tags=["marking"]
ask(
    "screening_metric",
    options=["precision", "recall"],
    hint="Is a missed cancer a false positive or a false negative? Which formula has that in it?",
    mistakes=[Mistake("wrong-error", "precision", "Precision guards against false alarms. Is that the costly error?")],
)
ask(
    "credit_metric",
    options=["precision", "recall"],
    hint="Is a bad approval a false positive or a false negative? Which formula has that in it?",
    mistakes=[Mistake("wrong-error", "recall", "Recall guards against turning a good customer away. Is that it?")],
)

# %% [markdown]
# ## Verify your work
#
# From now on you can let scikit-learn do the counting. When you have finished, remove the two `#` signs below and run
# the cell. The row "Yes" should agree with your precision, recall and F1.

# %%
# from sklearn.metrics import classification_report
# print(classification_report(y_true, y_pred, digits=3))
