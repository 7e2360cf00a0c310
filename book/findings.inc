**[Clusterwise regression](orujov/introduction).** {cite:t}`orujov` finds several regression lines in
one data set by solving many tiny subsamples exactly. The ensemble withstands outliers without being told
how many there are, and is a poor optimiser on clean data.
*Replayed, on the paper's own data sets:* of {glue:text}`scorecard.ipynb::scored:,` published numbers,
{glue:text}`scorecard.ipynb::equal:,` are [equal to the printed digit](scorecard), {glue:text}`scorecard.ipynb::chance:d` are within
chance, {glue:text}`scorecard.ipynb::uninformative:d` are too noisy to tell and {glue:text}`scorecard.ipynb::different:d` are different.
Of its {glue:text}`orujov/discussion.ipynb::total:d` [headline claims](orujov/discussion), {glue:text}`orujov/discussion.ipynb::held:d` hold.

**[Exact k-means](scaffolds/introduction).** {cite:t}`raykov` shrink the search by requiring clusters
to be connected in a sparse graph, which usually keeps the optimum.
*Reconstructed from a summary, on designs of our own:* of {glue:text}`scorecard.ipynb::directions:d` comparisons,
{glue:text}`scorecard.ipynb::holding:d` [go the summary's way](directions), {glue:text}`scorecard.ipynb::reversed:d` the other way, and
{glue:text}`scorecard.ipynb::unclear:d` show no clear difference. A scaffold
[gets more split-merge moves accepted](scaffolds/posterior) only on the second of two readings that we tried.

**What this book adds.** A [default fit](guide/default_fit) whose worst accuracy over the paper's
designs is {glue:text}`guide/default_evidence.ipynb::worst:.2f`, where the paper's method falls to
{glue:text}`guide/default_evidence.ipynb::rival:.2f`. And [certified optima](guide/true_coverage) for thousands
of points, which test the second paper's theorem at sizes that it could not reach.
