"""How large a cell is, and the legs of dynamics that it goes through."""

import math
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, Literal, NamedTuple

import numpy as np

from polyrl_hf.chem import Polymer
from polyrl_hf.errors import PolyRLError
from polyrl_hf.options.simulation import SimulateOptions

Stage = Literal["compress", "sample", "diffuse", "cool"]

# Larsen, Lin, Hart and Colina 2011. Each cycle: ps hot, ps cold, and ps under this many atm.
_CYCLES = ((50, 50, 50, 1000), (50, 100, 50, 30_000), (50, 100, 50, 50_000), (50, 100, 5, 25_000))
_CYCLES_DOWN = ((5, 10, 5, 5000), (5, 10, 5, 500), (5, 10, 800, 1))
HOT = 600.0
# A ladder has no backbone bond to turn about, and is still a glass at 600 K.
_HOT_FOR_LADDERS = 1200.0
# Gases move too slowly in real ladders to be followed in less time. A cell in which they can be has packed too loosely.
_LADDER_DIFFUSION = 10_000.0
_LONGEST_LEG, _MOST_LEGS = 250.0, 50
_TIMES = ("compression", "release", "settling", "sampling", "diffusion", "dwell")


class Leg(NamedTuple):
    """A stretch of dynamics that ends in a checkpoint. Without a pressure, the volume is fixed."""

    stage: Stage
    ps: float
    kelvin: float
    atm: float | None = None
    frames: int = 1


@dataclass(frozen=True)
class Protocol:
    """Times are in ps.

    Attributes:
        atoms: The least size of a cell. It is raised to what the cut-off needs at the highest pressure.
        compression: The share of their published times that the first 12 of the 21 steps take.
        release: The same for steps 13 to 20. The last step takes `settling`.
        insertions: Widom trials for each gas in each of the `frames` that are drawn during `sampling`.
        molecules: Of each gas, for every 1,000 atoms, during `diffusion`.
        dwell: The time at each temperature while cooling.
        hot: The temperature of the hot steps of compression, in kelvin.
        without_diffusion: Why the gases are not followed, although that was asked for.
    """

    atoms: int
    cutoff: float
    cells: int
    compression: float
    release: float
    settling: float
    sampling: float
    frames: int
    insertions: int
    diffusion: float
    molecules: int
    dwell: float
    cooling_step: float
    gases: tuple[str, ...] = ("CO2", "N2", "O2", "CH4")
    kelvin: float = 300.0
    cooling_range: tuple[float, float] = (100.0, 800.0)
    hot: float = HOT
    without_diffusion: str = ""

    def suited_to(self, polymer: Polymer) -> "Protocol":
        if not polymer.is_ladder:
            return self
        if 0 < self.diffusion < _LADDER_DIFFUSION:
            reason = f"not run, since a ladder needs {_LADDER_DIFFUSION / 1000:.0f} ns or more, as in production"
            return replace(self, hot=_HOT_FOR_LADDERS, diffusion=0, without_diffusion=reason)
        return replace(self, hot=_HOT_FOR_LADDERS)

    def legs(self) -> dict[str, Leg]:
        """By name, in order. Diffusion and cooling both start from the end of sampling. One of no time is left out."""
        legs = []
        for cycles, share in ((_CYCLES, self.compression), (_CYCLES_DOWN, self.release)):
            for hot, cold, pressed, atm in cycles:
                legs.append(Leg("compress", share * hot, max(self.hot, self.kelvin)))
                legs.append(Leg("compress", share * cold, self.kelvin))
                legs.append(Leg("compress", self.settling if atm == 1 else share * pressed, self.kelvin, atm))
        legs += _in_parts(Leg("sample", self.sampling, self.kelvin, 1, self.frames))
        legs += _in_parts(Leg("diffuse", self.diffusion, self.kelvin, None, 1000))
        low, high = self.cooling_range
        steps = np.linspace(high, low, 1 + max(7, round((high - low) / self.cooling_step))).tolist()
        legs += [Leg("cool", self.dwell, kelvin, 1) for kelvin in [high, *steps]]  # the first one melts the glass
        stages = groupby((leg for leg in legs if leg.ps), lambda leg: leg.stage)
        return {f"{stage}-{number:02}": leg for stage, own in stages for number, leg in enumerate(own, start=1)}


def _in_parts(leg: Leg) -> list[Leg]:
    parts = min(math.ceil(leg.ps / _LONGEST_LEG), _MOST_LEGS)
    return [leg._replace(ps=leg.ps / parts, frames=math.ceil(leg.frames / parts)) for _ in range(parts)]


PROTOCOLS = {
    "smoke": Protocol(
        atoms=700, cutoff=0.8, cells=1, compression=0.1, release=0.3, settling=30, sampling=20, frames=20,
        insertions=20_000, diffusion=100, molecules=3, dwell=12, cooling_step=100,
    ),
    "screen": Protocol(
        atoms=1000, cutoff=0.9, cells=1, compression=0.25, release=1, settling=100, sampling=100, frames=50,
        insertions=30_000, diffusion=1000, molecules=3, dwell=60, cooling_step=50,
    ),
    "production": Protocol(
        atoms=5000, cutoff=1.2, cells=3, compression=1, release=1, settling=800, sampling=2000, frames=200,
        insertions=200_000, diffusion=50_000, molecules=1, dwell=1000, cooling_step=25,
    ),
}  # fmt: skip


def protocol_of(options: SimulateOptions) -> Protocol:
    low, high = sorted(options.tg_range)
    if high - low < 100:
        raise PolyRLError("tg_range must span at least 100 K.")
    base, scale = PROTOCOLS[options.protocol], options.time_scale
    changes: dict[str, Any] = {name: scale * getattr(base, name) for name in _TIMES}
    changes["diffusion"] *= options.diffusion
    changes["dwell"] *= options.tg
    changes |= {name: value for name in ("cells", "atoms", "cutoff") if (value := getattr(options, name))}
    return replace(
        base,
        **changes,
        frames=int(np.clip(base.frames * scale, 5, 1000)),
        gases=tuple(dict.fromkeys(options.gases)),
        kelvin=options.temperature,
        cooling_range=(low, high),
    )
