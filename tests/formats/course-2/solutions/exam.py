# %% [markdown]
# # An exam

# %%
from grader.author import ask, exercise

exercise(mode="exam")

# %% [markdown]
# Set `shares` to a list of three numbers, as fractions.

# %%
### BEGIN SOLUTION
shares = [0.2, 0.3, 0.5]
### END SOLUTION
ask("shares")

# %%
### BEGIN SOLUTION
total = 41
### END SOLUTION
ask("total")

# %%
### BEGIN SOLUTION
pick = "A"
### END SOLUTION
ask("pick", options=["A", "B"])


# %%
def double(x):
    ### BEGIN SOLUTION
    return 2 * x
    ### END SOLUTION


ask("double", cases=[(4,), (5,)])
