"""Mixtures of regressions by maximum likelihood: the default fit, and the method "em".

    p(x, y) = (1 - ε) Σₖ πₖ gₖ(x) fₖ(y | x) + ε g₀(x) c(y | x)

Each factor is a part in a module of its own: f is a family such as `gaussian`, with its linear
predictor in `coefficients`; π is in `shares`, g in `covariates`, and ε and c in `outliers`. A part
has a log density, sums over the rows, an M step from those sums, and a count of its parameters.
The loop in `em` calls them.

Many models are fitted at once, such as one for each start. In the shapes, B counts those models, K
the groups, n the rows, d the coefficients of a group and q the continuous covariates.

Gershenfeld (1997), Annals of the New York Academy of Sciences 808; Ingrassia, Minotti and Vittadini
(2012), Journal of Classification 29.
"""
