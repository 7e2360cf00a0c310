**[Clusterwise regression](orujov/introduction).** {cite:t}`orujov` finds several regression lines in
one data set by solving many tiny subsamples exactly. The ensemble withstands outliers without being told
how many there are, and is a poor optimiser on clean data.
*Replayed, on the paper's own data sets:* of {glue:text}`scorecard.ipynb::scored:,` published numbers,
{glue:text}`scorecard.ipynb::equal:,` are [equal to the printed digit](scorecard), {glue:text}`scorecard.ipynb::chance:d` are within
chance, {glue:text}`scorecard.ipynb::uninformative:d` are too noisy to tell and {glue:text}`scorecard.ipynb::different:d` are different.
Of its {glue:text}`orujov/discussion.ipynb::total:d` [headline claims](orujov/discussion), {glue:text}`orujov/discussion.ipynb::held:d` hold.

**[Exact k-means](scaffolds/introduction).** {cite:t}`raykov` shrink the search by requiring clusters
to be connected in a sparse graph, which usually keeps the optimum.
*Reconstructed from a summary, on designs of our own:* [one plot](directions) sets each of its comparisons beside ours.
Its findings hold on the real data, and exact fits on the Delaunay and Gabriel graphs do beat restarted k-means++.
The lead that it reports for a sparser graph does not appear. A graph
[gets more split-merge moves accepted](scaffolds/posterior) in two of our four readings of its sampler.
In the other two, which are the first that we tried and the closest to the summary's words, the effect is reversed.

**What this book adds.** A [default fit](guide/default_fit) whose worst accuracy over the paper's
designs is {glue:text}`guide/default_evidence.ipynb::worst:.2f`, where the paper's method falls to
{glue:text}`guide/default_evidence.ipynb::rival:.2f`. And [certified optima](guide/true_coverage) for thousands
of points, which test the second paper's theorem at sizes that it could not reach.
