"""Every table of Orujov's that the book recomputes."""

from eesp.studies.orujov import contamination, optimisers, quoted, real_data, replicate_law
from eesp.studies.runner import Runner
from eesp.studies.scoring import REPEAT, Reproduction


def _without_repeats(table: Reproduction, original: Reproduction) -> Reproduction:
    """Mark the cells that are scored in another table."""
    cells = table.cells.copy()
    place = ["row", "column"]
    repeats = cells.set_index(place).index.isin(original.cells.set_index(place).index)
    cells.loc[repeats, "verdict"] = REPEAT
    return table._replace(cells=cells)


def reproductions(runner: Runner) -> dict[str, Reproduction]:
    """Tables 1 to 10 and the figures that the text quotes, each under its name."""
    table8 = contamination.table8(runner)
    tables = (
        replicate_law.table1(runner),
        optimisers.table2(runner),
        _without_repeats(contamination.table3(runner), table8),
        real_data.table4(runner),
        real_data.table5(runner),
        optimisers.table6(runner),
        optimisers.table7(runner),
        table8,
        contamination.table9(runner),
        contamination.table10(runner),
        quoted.figures(runner),
    )
    return {table.name: table for table in tables}
