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
# The ensemble as an optimiser

*Orujov, section 5.3.*

On clean data, is the ensemble a good way to minimise the criterion? The paper says no.
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
from eesp import ClusterwiseRegression
from eesp._core.style import look
from eesp.book.chapter import Chapter
from eesp.studies.designs import CLEAN, clean_sample
from eesp.studies.orujov import optimisers
from eesp.studies.orujov.contenders import HEADERS

book = Chapter(profile, seed, n_datasets)

# %% [markdown]
r"""
Here is one race, on three parallel lines. A lower criterion is better.
"""

# %%
sample = clean_sample("K3-par", 0, seed)
for settings in (
    {"method": "vote"},
    {"method": "vote", "polish": True},
    {"method": "select", "polish": True},
    {"method": "alternation", "n_starts": 400},
):
    fit = ClusterwiseRegression(3, **settings).fit(sample.X, sample.y)
    print(f"{fit.criterion_:.3f}", settings)

# %% [markdown]
r"""
The study runs 200 such races in each of 18 designs (40 at $n = 1{,}000$), with $B = 100$. *Local* and
*5-start* replace the exact solve by one or five alternations. HA-10 is alternation from ten starts,
and HA-time from as many as the ensemble's time bought in the paper. emEM maximises a likelihood
{cite:p}`biernacki2003`, so it is not aiming at this target.
"""

# %%
runs = optimisers.results(book.runner)

# %% tags=["hide-input"]
book.reproduction(
    optimisers.table2(book.runner),
    """The percentage of data sets in which a method attains the reference criterion. For two groups
    and one covariate that is the certified minimum. Otherwise it is the best found by any method
    or by 2,000 starts. Times are not scored.""",
    HEADERS,
)
attained = runs.pivot_table("attained", "design", "method").loc[list(CLEAN)]
ensembles = attained.filter(like="polish")
book.glue(
    vote=attained["vote"].max(),
    select=(ensembles["select_polish"] >= ensembles.max(axis=1)).sum(),
    alternation=attained["ha_time"].min(),
    ten=attained["ha_10"]["K4-par"],
)

# %% tags=["hide-input"]
figure, ax = plt.subplots(figsize=(7, 4.6))
names = [design.label for design in CLEAN.values()]
for k, method in enumerate(("vote", "vote_polish", "select_polish", "ha_time")):
    ax.scatter(
        100 * attained[method],
        names,
        label=HEADERS.get(method, method),
        **look(k),
    )
ax.invert_yaxis()
ax.grid(axis="y", alpha=0.25)
ax.set_xlabel("data sets in which the reference is attained (%)")
figure.legend(loc="outside upper center", ncols=4)
book.figure(
    figure,
    "attainment",
    "Four columns of Table 2.",
    "In every design the plain vote is lowest, the polished ensembles are in the middle, and "
    "alternation is at or near 100 per cent.",
)

# %% [markdown]
r"""
- **The vote alone is no optimiser.** At best it attains the minimum in {glue:text}`vote:.0%` of the data sets,
  because the boundary set is seldom empty.
- **Selection uses the replicates best.** It leads or ties the ensembles in {glue:text}`select` of the 18 designs.
- **Alternation wins.** It never falls below {glue:text}`alternation:.0%`. It does need its many starts: ten
  succeed {glue:text}`ten:.0%` of the time on four parallel lines.

[Appendix C](optimiser_tables) shows how little the misses cost. Whether alternation still wins when
replicates are as cheap as ours is [a separate question](equal_time).

## Exercise

Why does the plain vote get *worse* at hitting the minimum as $n$ goes from 100 to 1,000?

:::{admonition} Solution
:class: dropdown
At fixed $m$ the boundary set is a roughly fixed share of the units. With more units it is ever
less likely to be empty.
:::
"""
