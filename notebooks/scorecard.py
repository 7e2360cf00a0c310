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
# Scorecard

Every published number that this book recomputes, beside our own.
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None

# %% tags=["hide-input"]
import matplotlib.pyplot as plt
import pandas as pd
from eesp.book.chapter import Chapter
from eesp.book.exhibits import number_of
from eesp.studies import catalogue, scoring
from eesp.studies.orujov import contamination, contenders, replicate_law

book = Chapter(profile, seed, n_datasets)

# %% [markdown]
r"""
## Orujov

We draw the author's own data sets and, as far as they can be followed, [his random numbers](streams). So most
cells should not just be close to his. They should be the same. Each distinct number gets one verdict:

Equal to the printed digit
: Ours rounds to it. An exact half may round either way.

Within chance
: The cell could not be replayed, and lies within its tolerance. That is half a unit in the last digit, plus three
  times the deviation between two streams, which we measure by running a second one on the same data sets. For a
  percentage we count one more case of disagreement than we saw.

Uninformative
: It lies within its tolerance, but that is more than half its value.

Different
: Anything else. A replayed cell has no allowance for chance at all.

Times and standard errors are not results, and Table 3 mostly repeats Table 8, so those cells are not scored.
At another seed or profile nothing is replayed, and the tolerance comes from the sampling errors of both sides.
A handful of data sets gives those poorly, so the quick profile shows many false differences.
"""

# %%
tables = catalogue.reproductions(book.runner)
cells = pd.concat([table.cells for table in tables.values()], ignore_index=True)
scored = cells[cells["verdict"].isin(scoring.VERDICTS)]
counts = (
    scored["verdict"].value_counts().reindex(scoring.VERDICTS, fill_value=0)
)

# %% tags=["hide-input"]
book.data(
    cells,
    "scorecard",
    [[row, None] for row in cells.index[cells["verdict"] == scoring.TIMING]],
)
names = ("equal", "chance", "uninformative", "different")
book.glue(scored=len(scored), **dict(zip(names, counts, strict=True)))
book.glue(share=counts[scoring.EQUAL] / len(scored))
scored = scored.assign(
    place=[number_of(name) or "the text" for name in scored["table"]]
)


def tally(by):
    table = pd.crosstab(scored[by], scored["verdict"])
    return table.reindex(
        scored[by].unique(), columns=counts.index, fill_value=0
    )


# %% [markdown]
r"""
**Of {glue:text}`scored:,` numbers, {glue:text}`equal:,` are equal to the printed digit
({glue:text}`share:.1%`), {glue:text}`chance:d` are within chance, {glue:text}`uninformative:d` are uninformative
and {glue:text}`different:d` are different.**
"""

# %% tags=["hide-input"]
figure, ax = plt.subplots(figsize=(7, 3.8))
tally("place")[::-1].plot.barh(
    stacked=True, ax=ax, width=0.75, color=["C0", "C2", "0.7", "C1"]
)
ax.set(xlabel="numbers", ylabel="")
ax.legend(loc="upper right")
book.figure(
    figure,
    "agreement",
    "The verdicts, table by table.",
    "A bar for each table. In every one most of the numbers are equal or within chance.",
)
book.table(
    tally("basis").reset_index(names="random numbers"),
    "verdicts_by_basis",
    """The verdicts, by how our random numbers stand to the author's. An inferred start count was
    fitted to the published cells, so those cells are weaker evidence, and are not called replayed.""",
)

# %% [markdown]
r"""
### The differences

Each has a cause, or is open.
"""

# %% tags=["hide-input"]
TIED = "His [line of least norm for tied covariates](streams), after a start's first step"
BAD_RUN = "[One bad run in 200](one-bad-run) is enough"
FEWER = "He may have had [fewer starts](fewer-starts)"
WIDENED = "The text rounds outwards: [Table 1](orujov-table01), which we replay, gives our figure"
CAUSES = {
    ("Table 1", "parallel; 8", "boundary_local_pct"): TIED,
    ("Table 4", "Tone; 150; 20", "multistart_vote_polish"): TIED,
    ("Table 6", "4, cross", "emem"): BAD_RUN,
    ("Table 7", "4, cross", "emem"): BAD_RUN,
    ("Table 8", "K=2, sigma=(.5,1.5); 0.00", "ta_40"): FEWER,
    ("Table 9", "K=2, pi=(.7,.3); 0.05", "ta_40"): FEWER,
    ("Table 10", "K=2, leverage; 0.30", "ta_40"): FEWER,
    (
        "the text",
        "1.3; local over exact boundary set, lowest",
        "value",
    ): WIDENED,
    (
        "the text",
        "1.3; local over exact boundary set, highest",
        "value",
    ): WIDENED,
}
HEADERS = contenders.HEADERS | contamination.HEADERS | replicate_law.HEADERS
causes = CAUSES if book.runner.same_data else {}
rows = [
    (
        f"[{cell.place}]({cell.table.replace('_', '-')})",
        cell.row,
        HEADERS.get(cell.column, cell.column),
        cell.published,
        f"{cell.ours:.{scoring.decimals(cell.published) + 1}f}",
        causes.get((cell.place, cell.row, cell.column), "Open"),
    )
    for cell in scored[scored["verdict"] == scoring.DIFFERENT].itertuples()
]
book.table(
    pd.DataFrame(
        rows, columns=["where", "row", "column", "published", "ours", "cause"]
    ),
    "disagreements",
    "Every number that is different.",
)
book.glue(open=sum(row[-1] == "Open" for row in rows))

# %% [markdown]
r"""
That leaves {glue:text}`open:d` open.

### Numbers in the running text
"""

# %% tags=["hide-input"]
book.reproduction(
    tables["orujov_text"],
    "Numbers that the paper quotes, other than single cells of its tables.",
    {},
)

# %% [markdown]
r"""
## Raykov and Little

We had only a summary of this paper, without its sample sizes or priors. Our experiments are reconstructions
**on designs of our own**, so their numbers cannot be scored against the summary's. We can still ask whether each
effect points the same way, and [the discussion of that paper](scaffolds/discussion) does so.
"""
