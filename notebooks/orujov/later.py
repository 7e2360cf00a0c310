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
# What happened next

Does the author still give the advice of his paper? Not quite. He has replaced the paper by a later manuscript
{cite:p}`orujov_later`, which changes the method and narrows the claim. He now offers his method for data whose
contamination is unknown, and reports that trimming at a fixed level can be as accurate on average.
"""

# %% tags=["parameters"]
profile = "paper"
seed = 20260916
n_datasets = None
