# %% [markdown]
# # Variants, with no mode named

# %%
from grader.author import ask, exercise, redraw

exercise(data=["sizes.csv"], givens=["fee"], variants=3)

# %%
from grader import data_file

sizes = [int(each) for each in data_file("sizes.csv").read_text().split()[1:]]
fee = 7


# %%
@redraw
def other_sizes(rng):
    return {"sizes.csv": "size\n" + "\n".join(map(str, rng.integers(10, 99, 3))), "fee": int(rng.integers(10, 99))}


# %%
### BEGIN SOLUTION
cost = sum(sizes) * fee
### END SOLUTION
ask("cost", kind="formula")
