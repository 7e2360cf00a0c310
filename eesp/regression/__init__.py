"""Clusterwise regression.

Kernels take ``data`` of shape (d + 1, n): the d rows of the design, then the response.
``theta`` has shape (K, d), a row of coefficients for each group.
"""
