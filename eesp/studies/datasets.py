"""The book's real data. data/README.md gives the credit."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.preprocessing import scale

from eesp._core.jit import Flags, Floats, Ints
from eesp._core.resources import DATA
from eesp.regression.groups import stack

REGRESSIONS = ("Tone", "NO", "CO2", "GNP")
UCI = {
    "Soybean": "soybean_small",
    "Iris": "iris",
    "Wine": "wine",
    "Breast Cancer": "wdbc",
    "Vehicle": "vehicle",
}


class Regression(NamedTuple):
    """A covariate of shape (n, 1) and a response, with words for their axes."""

    X: Floats
    y: Floats
    x_label: str
    y_label: str

    @property
    def data(self) -> Floats:
        """The rows in the layout that the regression kernels take."""
        return stack(self.X, self.y)


def _gnp_growth() -> pd.Series:
    """The quarterly growth of real US GNP, in per cent."""
    level = pd.read_csv(DATA / "gnpc96.csv", index_col=0, parse_dates=True)["GNPC96"]
    return 100 * np.log(level).diff().dropna()


def regression(name: str) -> Regression:
    """One of the four data sets of Orujov's section 6."""
    if name == "GNP":
        growth = _gnp_growth().to_numpy()
        return Regression(growth[:-1, None], growth[1:], "growth last quarter (%)", "growth (%)")
    file, x_column, y_column, x_label, y_label = {
        "Tone": ("tone", "stretchratio", "tuned", "stretch ratio", "tuned ratio"),
        "NO": ("no_emission", "Equivalence", "NO", "equivalence ratio", "NO emission"),
        "CO2": ("co2", "GNP", "CO2", "GNP per head", "CO2 per head"),
    }[name]
    table = pd.read_csv(DATA / f"{file}.csv")
    X = table[[x_column]].to_numpy(float)
    y = table[y_column].to_numpy(float)
    return Regression(X, y, x_label, y_label)


def recession_quarters() -> Flags:
    """For each row of the GNP regression, whether two or more of its months were in recession."""
    months = pd.read_csv(DATA / "usrec.csv", index_col=0, parse_dates=True)["USREC"]
    return (months.resample("QS").sum() >= 2)[_gnp_growth().index[1:]].to_numpy()


class Labelled(NamedTuple):
    """Points of shape (n, d), and their known classes, numbered from 0."""

    X: Floats
    labels: Ints

    @property
    def n_classes(self) -> int:
        return int(self.labels.max()) + 1


def uci(name: str, standardised: bool = True) -> Labelled:
    """One of the five labelled data sets, by default as z-scores."""
    table = pd.read_csv(DATA / f"{UCI[name]}.csv")
    X = table.iloc[:, :-1].to_numpy(float)
    labels, _ = pd.factorize(table.iloc[:, -1])
    return Labelled(scale(X) if standardised else X, labels)


def ruspini() -> Floats:
    return pd.read_csv(DATA / "ruspini.csv").to_numpy(float)


def penguins() -> pd.DataFrame:
    """The Palmer penguins that were measured."""
    table = pd.read_csv(DATA / "penguins.csv")
    return table.dropna(subset=["bill_length_mm", "bill_depth_mm", "body_mass_g"])
