# ---
# jupyter:
#   jupytext:
#     cell_markers: '"""'
#   kernelspec:
#     display_name: Python 3
#     language: python
#     name: python3
# ---

# %% [markdown]
r"""
# Counts, proportions and subjects

**This chapter assumes** that you have [fitted a clusterwise regression](own_data), and that you know
how [the default fit](default_fit) uses BIC to choose a model. It helps to have met Poisson and logistic
regression.

A mixture is built from a model for one group. If that model is wrong, the mixture describes its groups
wrongly, and it may add false groups to repair our mistake. Two such mistakes are common. One is to
treat counts as measurements with normal errors. The other is to treat the rows of one person as independent.
We will use simulated data, where we know the truth, to compare each mistake with the right model.
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
from eesp.book.chapter import Chapter
from eesp.book.toolbox import COLOURS

book = Chapter(profile, seed, n_datasets)

# %% [markdown]
r"""
## Counts

```{index} ! Poisson family, ! offset, ! concomitant covariate
```

A clinic counts the visits $y_i$ of each patient $i$. It has followed the patient for $t_i$ years, and has a
score $x_i$ for the severity of the illness. Suppose that there are occasional visitors and frequent visitors, and
that the records do not say who is which. In group $k$, the count has a Poisson law with the mean $\mu_{ik}$, where

$$
\log \mu_{ik} = \log t_i + a_k + b_k x_i.
$$ (counts-mean)

The term $\log t_i$ is an **offset**, which is a term with its coefficient fixed at 1. It says that twice the
time brings twice the visits. So $\exp(a_k + b_k x_i)$ is a rate, in visits per year.

We also know whether the patient lives alone ($w_i = 1$) or not ($w_i = 0$). Suppose that this changes the chance
$\pi_i$ of being a frequent visitor, but does not change the rate within either group:

$$
\log \frac{\pi_i}{1 - \pi_i} = c + d\, w_i.
$$ (counts-membership)

A covariate that acts on membership alone is called a **concomitant** covariate. We now draw patients from this
model. The examples in this chapter use fixed seeds, so you will get the same data if you paste the code.
"""

# %%
import textwrap

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from eesp import ClusterwiseRegression
from scipy.special import expit

rng = np.random.default_rng(0)
n = 600
patients = pd.DataFrame(
    {
        "severity": rng.uniform(-2, 2, n),
        "years": rng.uniform(0.5, 4, n),
        "alone": rng.integers(2, size=n),
    }
)
is_frequent = rng.random(n) < expit(-1 + 1.5 * patients["alone"])
log_rate = np.where(
    is_frequent,
    1.5 + 0.6 * patients["severity"],
    0.0 + 0.2 * patients["severity"],
)
patients["visits"] = rng.poisson(patients["years"] * np.exp(log_rate))

# %% [markdown]
r"""
### The Poisson mixture

The argument `family` names the law of the response in a group. The offset and the concomitant are columns of
data, so they go to `fit`. We let the fit choose the number of groups.
"""

# %%
X = patients[["severity"]]
columns = {
    "offset": np.log(patients["years"]),
    "concomitant": patients[["alone"]],
}
poisson = ClusterwiseRegression("auto", family="poisson")
poisson.fit(X, patients["visits"], **columns)
print(poisson.summary())

# %% tags=["hide-input"]
assert poisson.n_clusters_ == 2
assert np.allclose(poisson.intercept_, [0, 1.5], atol=0.15)
assert np.allclose(poisson.coef_[:, 0], [0.2, 0.6], atol=0.1)
log_odds = poisson.membership_coefficients().set_index("term")["estimate"]
book.glue(
    slope=poisson.coef_[1, 0],
    rate_ratio=np.exp(poisson.coef_[1, 0]),
    log_odds=log_odds["alone"],
    odds_ratio=np.exp(log_odds["alone"]),
)

# %% [markdown]
r"""
The first table shows that BIC is lowest at two groups. The next two tables estimate $a_k$ and $b_k$ in
{eq}`counts-mean`. They are on the scale of the logarithm. Group 1 holds the frequent visitors, and its slope is
{glue:text}`slope:.2f`. So each further point of severity multiplies their rate by {glue:text}`rate_ratio:.2f`.

The last table estimates $c$ and $d$ in {eq}`counts-membership`. The estimate of $d$ is {glue:text}`log_odds:.2f`, and
the true value is 1.5. So living alone multiplies the odds of being a frequent visitor by about {glue:text}`odds_ratio:.1f`.

### Why a Gaussian fit misleads

Suppose that we had ignored that the response is a count. We would divide the visits by the years, and fit straight
lines to these rates. We even tell this fit that there are two groups.
"""

# %%
rate = (patients["visits"] / patients["years"]).rename("visits per year")
gaussian = ClusterwiseRegression(2).fit(X, rate)

new = pd.DataFrame({"severity": [-3.0, -2.0, 0.0, 2.0]})
frequent = new.assign(
    truth=np.exp(1.5 + 0.6 * new["severity"]),
    poisson=poisson.predict_groups(new)[:, 1],
    gaussian=gaussian.predict_groups(new)[:, 1],
)
print(frequent.round(1).to_string(index=False))

# %% tags=["hide-input"]
errors = frequent[["poisson", "gaussian"]].sub(frequent["truth"], axis=0)
assert (errors["poisson"].abs() < errors["gaussian"].abs()).all()
assert np.sign(errors["gaussian"]).tolist() == [-1, -1, 1, -1]
assert frequent["gaussian"][0] < 0
figure, axes = plt.subplots(1, 2, figsize=(8, 3.4), sharey=True)
gaussian.plot(X, rate, ax=axes[0])
poisson.plot(X, patients["visits"], ax=axes[1], **columns)
axes[0].set(title="Gaussian")
axes[1].set(title="Poisson", ylabel="")
book.figure(
    figure,
    "counts_fits",
    "The same patients under two families.",
    "Two plots of visits per year against severity. On the left, a straight line misses the "
    "bend of the upper group. On the right, a rising curve follows it.",
)

# %% [markdown]
r"""
The printed table gives the yearly rate of a frequent visitor. With no offset, `predict_groups` returns the rate for $t = 1$.
The Gaussian fit finds much the same groups, but it describes them wrongly. Its line is too high in the middle and too low
at both ends. At the lowest severities in the data, and more so below them, it predicts a negative number of visits.

The Gaussian fit also discards information. The variance of a Poisson count equals its mean, so the rate $y_i / t_i$ has the
variance $\mu_{ik} / t_i^2$. A rate from four years is therefore more precise than a rate from six months. The Poisson fit knows this, and
the Gaussian fit treats the two alike.

The rule for the variance is also the weak point of the Poisson family. That family has no scale to adjust and no outliers. If the counts vary more than the rule allows, it can explain this only by adding groups. The first exercise shows this.

## Proportions

```{index} ! binomial family, ! identifiability
```

Now each row records $m$ trials, and the response counts its successes. For example, we sow ten seeds in each tray, and count those
that sprout. In the binomial family, the log odds of success are linear in the covariates. Here we have no covariate, and two kinds of
tray, with the chances 0.2 and 0.7.
"""

# %%
rng = np.random.default_rng(1)
chance = rng.choice([0.2, 0.7], size=300)
no_covariates = np.empty((300, 0))
binomial = ClusterwiseRegression(2, family="binomial")
binomial.fit(no_covariates, rng.binomial(10, chance), trials=10)
print("Chances:", expit(binomial.intercept_).round(2))
print("Shares: ", binomial.weights_.round(2))

# %% tags=["hide-input"]
assert np.allclose(expit(binomial.intercept_), [0.2, 0.7], atol=0.05)

# %% [markdown]
r"""
With only one seed in each tray, the same request is refused.
"""

# %%
one_seed = rng.binomial(1, chance)
try:
    ClusterwiseRegression(2, family="binomial").fit(no_covariates, one_seed)
except ValueError as error:
    print(textwrap.fill(str(error), 80))

# %% [markdown]
r"""
To see why, let the groups have the shares $\pi$ and $1 - \pi$, and the chances $p_1$ and $p_2$. A single seed then sprouts with the probability

$$
\pi p_1 + (1 - \pi) p_2.
$$

The data can tell us this one number and nothing more. Two groups of equal size, with the chances 0.2 and 0.7, give 0.45. So do two with the chances 0.4 and 0.5, and so
does one group with the chance 0.45. No number of trays can tell these models apart, and we say that the mixture is not **identifiable**.

With $m$ trials, the response has $m + 1$ possible values, so the data can tell us $m$ probabilities. A mixture of $K$ groups has $K$ chances and
$K - 1$ free shares. Without covariates, we therefore need $m \ge 2K - 1$.

## Growth curves

```{index} ! random intercept, ! growth model
```

We measure each of 60 children once a year for five years. A child is a **subject**, and all the rows of a subject belong to
the same group. In growth models the groups are often called classes. In class $k$, the height of child $i$ at the time $x_j$ is

$$
y_{ij} = a_k + b_k x_j + u_i + e_{ij},
\qquad u_i \sim N(0, \tau^2),
\qquad e_{ij} \sim N(0, \sigma^2).
$$ (subjects-growth)

The term $u_i$ is a **random intercept**. It says how much taller the child is than its class, and it is the same in every year.

### Subjects who differ only in level

In our first data there is one class. Every child grows by 6 cm a year, with $\tau = 4$ and $\sigma = 1$. The argument `groups` names each row's
subject, as it does in scikit-learn. We fit once with the random intercept forbidden, and once with the default, which lets BIC decide.
"""

# %%
rng = np.random.default_rng(2)
child = np.repeat(np.arange(60), 5)
time = pd.DataFrame({"year": np.tile(np.arange(5.0), 60)})
level = rng.normal(0, 4, 60)
height = 110 + 6 * time["year"] + level[child] + rng.normal(0, 1, 300)

without = ClusterwiseRegression("auto", random_intercept=False)
without.fit(time, height, groups=child)
default = ClusterwiseRegression("auto").fit(time, height, groups=child)
print("Classes without a random intercept:", without.n_clusters_)
print("Classes by default:", default.n_clusters_)
print("Random intercept:", default.variant_["random_intercept"])
print(f"tau = {default.subject_scale_:.2f}, sigma = {default.scales_[0]:.2f}")

# %% tags=["hide-input"]
assert without.n_clusters_ > 2
assert default.n_clusters_ == 1
assert default.variant_["random_intercept"] == "yes"
book.glue(n_false=without.n_clusters_)


def draw_children(ax, fit, height, title):
    """A line for each child, in the colour and dashes of its class."""
    for rows in np.arange(len(child)).reshape(60, 5):
        k = fit.labels_[rows[0]]
        ax.plot(
            time["year"][rows],
            height[rows],
            color=COLOURS[k % len(COLOURS)],
            linestyle=["-", "--", ":"][k % 3],
            linewidth=0.9,
        )
    ax.set(title=title, xlabel="year", xticks=range(5))


figure, axes = plt.subplots(1, 2, figsize=(8, 3.4), sharey=True)
draw_children(axes[0], without, height, "Without a random intercept")
draw_children(axes[1], default, height, "With a random intercept")
axes[0].set(ylabel="height in cm")
book.figure(
    figure,
    "subjects_levels",
    "Children of one true class. Each line is a child, and its colour is its fitted class.",
    "Two plots of sixty nearly parallel growth curves. On the left they are cut into bands "
    "of different colours. On the right they all have one colour.",
)

# %% [markdown]
r"""
Without a random intercept, the fit reports {glue:text}`n_false:d` classes. That model takes the rows of a class to be independent. But a tall child
lies above the common line five times in a row, and independent errors would seldom do that. The model can explain it only by a class of tall
children. So it cuts a smooth range of levels into bands.

The random intercept explains the same thing with one parameter, $\tau$. Two rows of one child share $u_i$, so their correlation is
$\tau^2 / (\tau^2 + \sigma^2)$. Once the model allows for that, one class is enough.

### Two true classes

A random intercept should not hide classes that are real. We keep the same children, but let the first 20 grow by 8 cm a year.
"""

# %%
is_fast = child < 20
mixed_height = height + 2 * time["year"] * is_fast
growth = ClusterwiseRegression("auto")
growth.fit(time, mixed_height.rename("height"), groups=child)
print(growth.summary())

# %% tags=["hide-input"]
assert growth.n_clusters_ == 2
assert growth.variant_["random_intercept"] == "yes"
assert np.allclose(growth.coef_[:, 0], [6, 8], atol=0.3)
book.glue(n_right=np.sum((growth.labels_ == is_fast)[::5]))
figure, ax = plt.subplots(figsize=(5, 3.4))
draw_children(ax, growth, mixed_height, "")
ax.set(ylabel="height in cm")
book.figure(
    figure,
    "subjects_classes",
    "Two classes that differ in their growth. Each line is a child, and its colour is its fitted class.",
    "Sixty growth curves that start at overlapping heights. A third of them, in a second colour, rise more steeply.",
)

# %% [markdown]
r"""
The fit finds both classes, and it puts {glue:text}`n_right:d` of the 60 children in the right one. The independent units here are the
children, and not the rows. So BIC charges $\log 60$ for each parameter, and the bootstrap behind the intervals resamples whole children.

### What a random intercept gives up

The summary reports normal errors and no outliers. That is not a finding about these data: **a model with a random intercept never has outliers or t errors.** We do not observe $u_i$, so the likelihood of {eq}`subjects-growth` must integrate over it. With normal errors that is
easy, because a child's heights are then jointly normal. If each row may be an outlier, there is a separate normal law for each subset of the rows that might be
outliers, which makes $2^5$ of them for five rows. With t errors the integral has no closed form at all. Either would need numerical integration for
every child in every step of EM.

BIC therefore chooses between variants with a random intercept and variants with outliers. If your subjects differ in level and you also suspect
wrong values, look at each subject's residuals yourself. The model also has no random slope, so children whose growth rates vary smoothly can still be cut into classes.

## From the command line

If the same data were in files, these commands would fit the three models.

```console
$ eesp fit patients.csv "visits ~ severity" -k auto --family poisson --offset "log(years)" --concomitant alone
$ eesp fit trays.csv "sprouted ~ 1" --family binomial --trials seeds
$ eesp fit children.csv "height ~ year | child" -k auto
```

[The Python reference](../api.md#coming-from-flexmix) translates the calls of R's flexmix into ours.

## What this chapter showed

Groups mean something only when the model for one group is right. For counts, the Poisson family with an offset recovered the rates that straight lines
got wrong, and a concomitant covariate told us who tends to belong to which group. For proportions, a mixture needs enough trials to be identifiable. For repeated
measures, a random intercept kept subjects who differ only in level together, and still let us find classes that grow differently. Its price is that the fit has no outliers and no t errors.

## Exercises

**1.** Draw counts from one group, but multiply each patient's rate by a gamma variable with mean 1 and variance 1/2. How many groups does the Poisson mixture find?
Are they kinds of patient?
"""

# %% tags=["solution"]
rng = np.random.default_rng(3)
frailty = rng.gamma(shape=2, scale=1 / 2, size=n)
spread_out = rng.poisson(frailty * np.exp(1.5 + 0.6 * patients["severity"]))
fit = ClusterwiseRegression("auto", family="poisson").fit(X, spread_out)
assert fit.n_clusters_ > 1
print(f"It finds {fit.n_clusters_} groups.")
print("Their intercepts are", fit.intercept_.round(1))
print("They are not kinds of patient. They approximate a smooth range of")
print("rates, as the bands of children approximated a smooth range of levels.")

# %% [markdown]
r"""
**2.** Each tray has four seeds, and there is no covariate. How many groups can be identified?

:::{admonition} Solution
:class: dropdown
Two. Four trials give four free probabilities. Two groups have three parameters, and three groups would have five.
:::
"""
