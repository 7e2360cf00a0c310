"""Clusterwise regression.

The compiled functions take ``data`` of shape (d + 1, n): the d columns of the design and then the
response, each as a row. ``theta`` has shape (K, d), a row of coefficients for each group, and a
group's *surface* is the line or plane that these describe. Orujov's algorithms call an observation
a *unit*. The *criterion* of a partition is the residual sum of squares (RSS) of least squares in
each group, summed over the groups. A *factor* is the triangular factor of
``eesp._core.least_squares``.
"""
