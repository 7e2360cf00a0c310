**[Clusterwise regression](orujov/introduction).** {cite:t}`orujov` finds several regression lines in
one data set by solving many tiny subsamples exactly. In his simulations the method withstands up to 20% of outliers in the
response, without being told how many there are. On clean data it often misses the least sum of squares.
In [a later manuscript](orujov/later) he narrows the claim, and reports that trimming a fixed share of the data can be as accurate on average.

```{image} /figures/orujov_at_a_glance.png
:width: 100%
:alt: Orujov's method as a flow chart. Small subsamples of an X-shaped cloud are each split between two lines, and then vote on every unit's label.
```

*Recomputed:* of {glue:text}`scorecard.ipynb::scored:,` published numbers, we find
{glue:text}`scorecard.ipynb::equal:,` [equal to the printed digit](scorecard), {glue:text}`scorecard.ipynb::chance:d` within
chance, {glue:text}`scorecard.ipynb::uninformative:d` too noisy to tell and {glue:text}`scorecard.ipynb::different:d` different.
We replay {glue:text}`scorecard.ipynb::replayed:,` of the numbers from his own data sets and random numbers.
Another {glue:text}`scorecard.ipynb::inferred:,`, including {glue:text}`scorecard.ipynb::inferred_equal:,` of the equal ones,
are weaker evidence, because we chose the number of random starts to match his tables.
Of his {glue:text}`orujov/discussion.ipynb::total:d` [headline claims](orujov/discussion), we reproduce {glue:text}`orujov/discussion.ipynb::held:d`.
We reran {glue:text}`orujov/discussion.ipynb::rerun:d` of them [with a fresh seed](fresh-claims), each in the setting that decides it.
The results confirm {glue:text}`orujov/discussion.ipynb::confirmed:d`, are compatible with {glue:text}`orujov/discussion.ipynb::compatible:d`
and contradict {glue:text}`orujov/discussion.ipynb::contradicted:d`.

**[Exact k-means](scaffolds/introduction).** {cite:t}`raykov` shrink the search by requiring clusters
to be connected in a sparse graph, which usually keeps the optimum.

```{image} /figures/scaffold_at_a_glance.png
:width: 100%
:alt: Raykov and Little's method in six panels. A sparse graph joins thirty points, and connected blocks are removed one by one until three clusters are left.
```

*Reconstructed from a summary, on designs of our own:* [one plot](directions) sets each of the summary's comparisons beside ours.
The summary's findings hold on the real data, and exact fits on the Delaunay and Gabriel graphs do beat restarted k-means++.
The lead that it reports for a sparser graph does not appear. We tried four readings of the paper's Bayesian sampler. A graph
[gets more split-merge moves accepted](scaffolds/posterior) in two of them.
In the other two, which are the first that we tried and the closest to the summary's words, the effect is reversed.

**What this book adds.** The package has a [default fit](guide/default_fit) of its own. In 23 of Orujov's 25 settings
[its lowest accuracy](guide/default_evidence) is {glue:text}`guide/default_evidence.ipynb::worst_elsewhere:.2f`, and that of his method is
{glue:text}`guide/default_evidence.ipynb::rival_elsewhere:.2f`. But these settings helped to shape the default, so they flatter it.
His own claim covers fewer settings, and in those his method's lowest accuracy is {glue:text}`orujov/contamination.ipynb::ad_3:.2f`.
The remaining two of the 25 settings have a cloud of outliers at high leverage. There the default falls to
{glue:text}`guide/default_evidence.ipynb::worst:.2f` and his method to {glue:text}`guide/default_evidence.ipynb::rival:.2f`, a failure that his paper itself reports.
The book also has [certified optima](guide/true_coverage) of k-means for thousands of points. They illustrate the second paper's
theorem, but we have too few samples at the large sizes to test it.

**The proofs in this book have not been refereed.**
