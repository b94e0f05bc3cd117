"""Driving OpenMM."""

import copy
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import openmm

from polyrl_hf.chem.periodic import Array
from polyrl_hf.errors import PolyRLError
from polyrl_hf.md.packing import CellError
from polyrl_hf.md.protocols import HOT, Leg

_TIMESTEP = 0.004
_BAR_PER_ATM = 1.01325
_READINGS = 100  # of the volume, in a leg
# Friction carries off the heat of compression, but would slow the gases while they diffuse.
_FRICTION = {"compress": 5.0, "sample": 1.0, "diffuse": 0.1, "cool": 2.0}
_BAROSTAT_STEPS = {"compress": 10, "sample": 20, "cool": 20}
# A step of a polymer, with its bonded terms and the barostat, over a step of as many loose atoms.
_POLYMER_COST = 1.35


class State(NamedTuple):
    """Positions are not wrapped into the box, which is a cube."""

    positions: Array
    box: float


@dataclass(frozen=True)
class Platform:
    name: str
    threads: int

    @staticmethod
    def best() -> str:
        names = [openmm.Platform.getPlatform(k).getName() for k in range(openmm.Platform.getNumPlatforms())]
        return "CUDA" if "CUDA" in names else "CPU"

    def context(self, system: openmm.System, integrator: openmm.Integrator) -> openmm.Context:
        settings = {"Threads": str(self.threads)} if self.name == "CPU" else {"Precision": "mixed"}
        try:
            return openmm.Context(system, integrator, openmm.Platform.getPlatformByName(self.name), settings)
        except openmm.OpenMMException as error:
            raise PolyRLError(f"OpenMM cannot use {self.name}: {error}. Try --platform CPU.") from None

    def seconds_per_ps(self, atoms: int, cutoff: float) -> float:
        """An estimate, from timing this many loose atoms at a polymer's density."""
        system, pairs = openmm.System(), openmm.NonbondedForce()
        pairs.setNonbondedMethod(pairs.CutoffPeriodic)
        pairs.setCutoffDistance(cutoff)
        for _ in range(atoms):
            system.addParticle(10)
            pairs.addParticle(0, 0.001, 0.001)
        system.addForce(pairs)
        box = max((atoms / 95) ** (1 / 3), 2 * cutoff)
        engine = Engine(system, State(np.random.default_rng(0).uniform(0, box, (atoms, 3)), box), self, 1)
        engine.context.setVelocitiesToTemperature(300)
        engine.integrator.step(10)
        start = time.perf_counter()
        engine.integrator.step(100)
        return _POLYMER_COST * (time.perf_counter() - start) / (100 * _TIMESTEP)


class Engine:
    """One context. `seconds` is the time that OpenMM has spent minimising and integrating."""

    def __init__(self, system: openmm.System, state: State, platform: Platform, seed: int) -> None:
        self.barostat = openmm.MonteCarloBarostat(1, HOT, 0)
        self.integrator = openmm.LangevinMiddleIntegrator(HOT, _FRICTION["compress"], _TIMESTEP)
        for part in (self.barostat, self.integrator):
            part.setRandomNumberSeed(seed)
        self.system, self.seed, self.seconds = copy.copy(system), seed, 0.0
        self.system.addForce(self.barostat)
        self.system.setDefaultPeriodicBoxVectors(*np.eye(3) * state.box)
        self.context = platform.context(self.system, self.integrator)
        self.moving = False
        self.place(state)

    @property
    def state(self) -> State:
        found = self.context.getState(positions=True)
        positions = found.getPositions(asNumpy=True).value_in_unit(openmm.unit.nanometer)
        if not np.isfinite(positions).all():
            raise CellError("it blew up")
        return State(positions, found.getPeriodicBoxVectors()[0].x)

    def place(self, state: State) -> None:
        with self._working():
            self.context.setPeriodicBoxVectors(*np.eye(3) * state.box)
            self.context.setPositions(state.positions)
            self.context.applyConstraints(1e-5)

    def minimise(self) -> None:
        with self._working():
            openmm.LocalEnergyMinimizer.minimize(self.context, 20, 5000)

    def shrink(self, box: float) -> None:
        """Squeeze the hot cell evenly, which a barostat would take far longer to do."""
        while (state := self.state).box > box:
            self.place(State(state.positions * 0.995, state.box * 0.995))
            with self._working():
                self.integrator.step(25)

    def run(self, leg: Leg, on_frame: Callable[[State], None]) -> Array:
        """The volume at even intervals."""
        self.integrator.setTemperature(leg.kelvin)
        self.integrator.setFriction(_FRICTION[leg.stage])
        self.integrator.setStepSize(_timestep(leg))
        self.barostat.setFrequency(_BAROSTAT_STEPS[leg.stage] if leg.atm else 0)
        self.context.setParameter(self.barostat.Temperature(), leg.kelvin)
        self.context.setParameter(self.barostat.Pressure(), (leg.atm or 1) * _BAR_PER_ATM)
        if not self.moving:
            self.context.setVelocitiesToTemperature(leg.kelvin, self.seed)
            self.moving = True
        steps = _steps_per_frame(leg)
        volumes = []
        for _ in range(leg.frames):
            for part in np.array_split(range(steps), min(steps, max(1, _READINGS // leg.frames))):
                with self._working():
                    self.integrator.step(len(part))
                volumes.append(self.context.getState().getPeriodicBoxVectors()[0].x ** 3)
            on_frame(self.state)
        return np.array(volumes)

    @contextmanager
    def _working(self) -> Iterator[None]:
        start = time.perf_counter()
        try:
            yield
        except openmm.OpenMMException as error:
            raise CellError(f"it blew up ({str(error).partition('. ')[0].strip()})") from None
        finally:
            self.seconds += time.perf_counter() - start


def _timestep(leg: Leg) -> float:
    return _TIMESTEP * min(1, (HOT / leg.kelvin) ** 0.5)


def _steps_per_frame(leg: Leg) -> int:
    return max(1, round(leg.ps / leg.frames / _timestep(leg)))


def frame_interval(leg: Leg) -> float:
    """The ps that really pass between two frames, which is a whole number of steps."""
    return _steps_per_frame(leg) * _timestep(leg)
