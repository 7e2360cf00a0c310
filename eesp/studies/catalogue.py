"""Every published table that the book recomputes."""

from eesp.studies.orujov import contamination, optimisers, quoted, real_data, replicate_law
from eesp.studies.raykov import summary
from eesp.studies.runner import Runner
from eesp.studies.scoring import Reproduction


def reproductions(runner: Runner) -> dict[str, Reproduction]:
    clean, spoilt = optimisers.results(runner), contamination.results(runner)
    tables = (
        replicate_law.table1(replicate_law.results(runner)),
        optimisers.table2(clean),
        contamination.table3(spoilt),
        real_data.table4(real_data.optimiser_runs(runner)),
        real_data.table5(real_data.planted_patterns(runner)),
        optimisers.table6(clean),
        optimisers.table7(clean),
        contamination.table8(spoilt),
        contamination.table9(spoilt),
        contamination.table10(spoilt),
        quoted.figures(runner),
        summary.figures(runner),
    )
    return {table.name: table for table in tables}
