"""A small statistics homework with bare questions, on made-up data."""

SETTINGS = "slip_credit = 0.5"
SOLUTION = """
# %%
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import statsmodels.api as sm
import statsmodels.formula.api as smf
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import StandardScaler
rng = np.random.default_rng(3)
rides = pd.DataFrame({"km": rng.gamma(3, 2, 160).round(2), "town": rng.choice(["Ash", "Elm", "Oak", "Yew"], 160)})
rides["fare"] = (3 + rides.km * rng.lognormal(0.4, 0.2, 160)).round(2)
rides["tipped"] = (rng.random(160) < rides.km / 12).astype(int)
rides["wait"] = rng.gamma(2, 3, 160).round(1) + np.where(rng.random(160) < 0.1, np.nan, 0)
# %% [markdown]
# Set `towns` to each town's number of rides, mean fare and longest ride.
# %%
### BEGIN SOLUTION
towns = rides.groupby("town").agg(n=("fare", "size"), fare=("fare", "mean"), longest=("km", "max"))
### END SOLUTION
ask("towns", points=3)
# %% [markdown]
# Set `timed` to the rides over 3 km that have a waiting time.
# %%
### BEGIN SOLUTION
timed = rides[rides.km > 3].dropna(subset=["wait"])
### END SOLUTION
ask("timed", points=2)
# %% [markdown]
# Set `mean_fare` to the mean fare of all rides.
# %%
### BEGIN SOLUTION
mean_fare = rides["fare"].mean()
### END SOLUTION
ask("mean_fare", points=2, forbid=["statistics"])
# %% [markdown]
# Set `shares` to each town's share of the rides.
# %%
### BEGIN SOLUTION
shares = rides.groupby("town").size() / len(rides)
### END SOLUTION
ask("shares", points=2, require=["groupby"])
# %% [markdown]
# Fit `model`, of the log of the fare on the distance and the town.
# %%
### BEGIN SOLUTION
model = smf.ols("np.log(fare) ~ km + C(town)", data=rides).fit()
### END SOLUTION
ask("model", points=2)
# %% [markdown]
# Set `interval` to a 95% confidence interval for the slope.
# %%
### BEGIN SOLUTION
interval = model.conf_int().loc["km"]
### END SOLUTION
ask("interval", points=2)
# %% [markdown]
# Set `p_value` to the slope's p-value.
# %%
### BEGIN SOLUTION
p_value = model.pvalues["km"]
### END SOLUTION
ask("p_value", points=2)
# %% [markdown]
# Draw `chart`, the residuals against the fitted values, and label the x axis.
# %%
### BEGIN SOLUTION
_, chart = plt.subplots()
chart.scatter(model.fittedvalues, model.resid)
chart.axhline(0)
chart.set(xlabel="fitted", ylabel="residual")
### END SOLUTION
ask("chart", points=2)
# %% [markdown]
# Predict tips from standardised features. Set `loss` to the log loss on a quarter that is held out.
# %%
### BEGIN SOLUTION
X_train, X_test, y_train, y_test = train_test_split(rides[["km", "fare"]], rides.tipped, random_state=0)
scaler = StandardScaler().fit(X_train)
classifier = LogisticRegression().fit(scaler.transform(X_train), y_train)
loss = log_loss(y_test, classifier.predict_proba(scaler.transform(X_test))[:, 1])
### END SOLUTION
ask("classifier", points=2)
ask("loss", points=2)
"""
SHARED_TABLE = """
from scipy import stats
middle, error = 10 * rides.fare.mean(), rides.fare.std()
# %%
### BEGIN SOLUTION
long = rides[rides["km"] > 3]
by_town = long.groupby("town").agg(n=("fare", "size"), fare=("fare", "mean"))
### END SOLUTION
ask("by_town")
# %%
### BEGIN SOLUTION
per_km = long["fare"].sum() / long["km"].sum()
### END SOLUTION
ask("per_km")
# %%
### BEGIN SOLUTION
limits = middle + stats.norm.ppf([0.025, 0.5, 0.975]) * error
### END SOLUTION
ask("limits")
# %%
### BEGIN SOLUTION
def known(values):
    return np.nansum(values)
### END SOLUTION
ask("known", cases=[([1.5, np.nan, 2.25],), ([4.0, 0.5],), ([np.nan, 7.0],)])
"""
