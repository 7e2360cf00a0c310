import numpy as np
import pytest

from eesp.regression.em import em_em
from eesp.regression.em_batch import EmBatch
from eesp.studies.designs import CLEAN, clean_sample


@pytest.mark.parametrize("design", ["K2-par-d2", "K2-par-p2", "K4-cross"])
def test_a_batch_gives_each_data_set_the_fit_that_it_gets_alone(design):
    K = CLEAN[design].n_groups
    datasets = [clean_sample(design, replication, 1).data for replication in range(8)]
    batch = EmBatch(K)
    batch_rng = np.random.default_rng(0)
    for data in datasets:
        batch.add(data, batch_rng)
    rng = np.random.default_rng(0)
    for data, fit in zip(datasets, batch.fits(), strict=True):
        assert np.array_equal(fit.labels, em_em(data, K, rng).labels)
    assert rng.random() == batch_rng.random()
