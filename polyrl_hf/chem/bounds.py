"""Upper bounds on the trade-off between permeability and selectivity (Robeson 1991, 2008; Comesana-Gandara 2019)."""

import math
import unicodedata
from dataclasses import dataclass

from polyrl_hf.errors import PolyRLError

GASES = ("CO2", "N2", "O2", "CH4", "H2", "He")
ON_THE_BOUND = 2.0

# P_fast = k * selectivity ** n, with k in Barrer.
_BOUNDS: dict[str, dict[int, tuple[float, float]]] = {
    # For 2008, the line of the PolyRL paper's equation 4: Robeson's (30,967,000, -2.888) as that paper rounds it.
    "CO2/N2": {2008: (10 ** (2.595 / 0.3464), -1 / 0.3464), 2019: (755.58e6, -3.409)},
    "CO2/CH4": {1991: (1_073_700, -2.6264), 2008: (5_369_140, -2.636), 2019: (22.584e6, -2.401)},
    "O2/N2": {1991: (389_224, -5.800), 2008: (1_396_000, -5.666)},
    "H2/N2": {1991: (52_918, -1.5275), 2008: (97_650, -1.4841)},
    "H2/CH4": {1991: (18_500, -1.2112), 2008: (27_200, -1.107)},
    "H2/CO2": {1991: (1_200, -1.9363), 2008: (4_515, -2.302)},
    "N2/CH4": {2008: (2_570, -4.507)},
    "He/N2": {1991: (12_500, -1.0242), 2008: (19_890, -1.017)},
    "He/CH4": {1991: (5_002, -0.7857), 2008: (19_800, -0.809)},
    "He/H2": {1991: (960, -4.9535), 2008: (59_910, -4.864)},
    "He/CO2": {1991: (705, -1.220), 2008: (3_760, -1.192)},
}


def gas_name(text: str) -> str:
    """The usual spelling of a gas."""
    for gas in GASES:
        if unicodedata.normalize("NFKC", text).strip().casefold() == gas.casefold():
            return gas
    raise PolyRLError(f'Unknown gas "{text}". The gases are: {", ".join(GASES)}.')


def gas_pair(text: str) -> tuple[str, str]:
    if text.count("/") != 1:
        raise PolyRLError(f'"{text}" is not a pair of gases. Write it as CO2/N2.')
    fast, slow = map(gas_name, text.split("/"))
    if fast == slow:
        raise PolyRLError(f'"{text}" names one gas twice.')
    return fast, slow


@dataclass(frozen=True)
class UpperBound:
    """The line log10(selectivity) = intercept - slope * log10(P_fast / Barrer).

    A polymer's score is its height above the line in log10 selectivity, plus 2.
    """

    fast: str
    slow: str
    year: int
    intercept: float
    slope: float

    @classmethod
    def of(cls, pair: str, year: int = 2008) -> "UpperBound":
        fast, slow = gas_pair(pair)
        if (years := _BOUNDS.get(f"{fast}/{slow}")) is None:
            raise PolyRLError(f"There is no upper bound for {fast}/{slow}. The pairs are: {', '.join(_BOUNDS)}.")
        if year not in years:
            raise PolyRLError(f"{fast}/{slow} has no {year} upper bound. It has: {', '.join(map(str, years))}.")
        k, n = years[year]
        return cls(fast, slow, year, -math.log10(k) / n, -1 / n)

    @property
    def pair(self) -> str:
        return f"{self.fast}/{self.slow}"

    @property
    def weights(self) -> dict[str, float]:
        """The score is the sum of these multiples of the targets, plus `offset`."""
        return {f"log10_{self.fast}": 1 + self.slope, f"log10_{self.slow}": -1.0}

    @property
    def offset(self) -> float:
        return ON_THE_BOUND - self.intercept

    def all_years(self) -> list["UpperBound"]:
        return [UpperBound.of(self.pair, year) for year in _BOUNDS[self.pair]]
