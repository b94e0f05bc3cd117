"""One periodic cell, from its first coordinates to its figures. Every leg leaves a file, from which it can go on."""

import time
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import openmm
from rdkit import Chem
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from polyrl_hf.chem.periodic import Array
from polyrl_hf.errors import PolyRLError
from polyrl_hf.files import atomic, write_text
from polyrl_hf.md import analysis, structures
from polyrl_hf.md.analysis import Figure
from polyrl_hf.md.contents import Contents
from polyrl_hf.md.dynamics import Engine, Platform, State, frame_interval
from polyrl_hf.md.forcefield import constrain_fast_bonds, gas_particles, make_system
from polyrl_hf.md.insertion import Host, occupied_share
from polyrl_hf.md.packing import CellError, nearest_image, packings, speared_rings
from polyrl_hf.md.protocols import Leg, Protocol
from polyrl_hf.md.sites import GASES, RADII, polymer_sites, van_der_waals_volume

Record = dict[str, Array]

# The share of the box that atoms fill: while chains grow, and when the 21 steps begin. A glass has about 0.63.
_GROWN, _SHRUNK = 0.14, 0.45
_PACKINGS = 10
_GAS_SPACING = 0.5


def checkpoint(folder: Path, leg: str) -> Path:
    return folder / "checkpoints" / f"{leg}.safetensors"


class Cell:
    def __init__(self, folder: Path, text: str, protocol: Protocol, platform: Platform, seed: Sequence[int]) -> None:
        self.folder, self.protocol, self.platform, self.seed = folder, protocol, platform, seed
        self.contents = Contents.of(text, protocol)
        self.mol = Chem.AddHs(self.contents.molecule())
        self.sites = polymer_sites(self.mol)
        self.records: dict[str, list[Record]] = {}
        # A stage keeps its engine from leg to leg, because a barostat takes several ps to find its step size.
        self._engines: dict[str, Engine] = {}

    def run(self, on_progress: Callable[[str, float], None]) -> None:
        """Every leg that has no file yet. `on_progress` gets the stage and the share of the dynamics that is done."""
        legs = self.protocol.legs()
        done, total = 0.0, sum(leg.ps for leg in legs.values())
        self._once("build", "build", self._build)
        for name, leg in legs.items():
            done += leg.ps
            if self._once(leg.stage, name, partial(self._advance, name, leg)):
                on_progress(leg.stage, done / total)

    def figures(self) -> dict[str, Figure]:
        def joined(stage: str, name: str) -> Array:
            return np.concatenate([record[name] for record in self.records[stage]])

        protocol, mass = self.protocol, sum(atom.GetMass() for atom in self.mol.GetAtoms())
        found = {"density": analysis.density(mass, joined("sample", "volumes"))}
        found["ffv"] = analysis.free_volume(joined("sample", "occupied"))
        for place, gas in enumerate(self.protocol.gases):
            factors, squares = joined("sample", "widom")[:, place].T
            found[f"solubility_{gas}"], effective = analysis.solubility(
                factors, squares, joined("sample", "boxes") ** 3, protocol.insertions, protocol.kelvin
            )
            found[f"effective_insertions_{gas}"] = Figure(effective, 0.0)
            if protocol.without_diffusion:
                found[f"diffusivity_{gas}"] = Figure(reason=protocol.without_diffusion)
            if "diffuse" in self.records:
                # The first frames are the gases settling in.
                paths = joined("diffuse", "paths")[50:, np.array(self._guests) == gas]
                found[f"diffusivity_{gas}"] = analysis.diffusivity(paths, float(self.records["diffuse"][0]["interval"]))
        if found["density"].reason:
            found |= {name: Figure(reason="the density has not converged") for name in found if name != "density"}
        if "cool" in self.records:
            steps = self.records["cool"][1:]
            volumes = np.array([step["volumes"][len(step["volumes"]) // 2 :].mean() for step in steps])
            found["tg"] = analysis.glass_transition(np.array([step["kelvin"] for step in steps]), mass / volumes)
        return found

    def seconds(self) -> dict[str, float]:
        records = [record for stage in self.records.values() for record in stage]
        return {name: sum(float(record[name]) for record in records) for name in ("seconds", "openmm_seconds")}

    def _once(self, stage: str, name: str, work: Callable[[np.random.Generator], dict[str, Any]]) -> bool:
        """Read this leg's record, after doing the work if there is none. Returns whether it was done now."""
        path = checkpoint(self.folder, name)
        if fresh := not path.exists():
            start = time.perf_counter()
            record = work(np.random.default_rng([*self.seed, *name.encode()]))
            record["seconds"] = time.perf_counter() - start
            with atomic(path) as scratch:
                scratch.write_bytes(save({key: np.array(value, float, order="C") for key, value in record.items()}))
        try:
            self.records.setdefault(stage, []).append(load_file(path))
        except SafetensorError:
            raise PolyRLError(f"{path} is damaged. Remove it, and that step is done again.") from None
        return fresh

    def _build(self, rng: np.random.Generator) -> dict[str, Any]:
        volume = van_der_waals_volume(self.mol)
        box, seconds = (volume / _GROWN) ** (1 / 3), 0.0
        loose = make_system(self.mol, self.protocol.cutoff)  # constraints would stall the minimiser
        for positions, _ in zip(packings(self.contents, 10 * box, rng), range(_PACKINGS), strict=False):
            engine = Engine(loose, State(positions / 10, box), self.platform, _seed(rng))
            engine.minimise()
            seconds += engine.seconds
            if not speared_rings(self.mol, *engine.state):
                break
        else:
            raise CellError(f"a bond speared a ring in each of {_PACKINGS} packings")
        engine = Engine(system := self._system([]), engine.state, self.platform, _seed(rng))
        engine.shrink((volume / _SHRUNK) ** (1 / 3))
        write_text(self.folder / "system.xml", openmm.XmlSerializer.serialize(system))
        return {**engine.state._asdict(), "openmm_seconds": seconds + engine.seconds}

    def _advance(self, name: str, leg: Leg, rng: np.random.Generator) -> dict[str, Any]:
        guests = self._guests if leg.stage == "diffuse" else []
        atoms = structures.topology(self.mol, guests)
        if leg.stage not in self._engines:
            start = self._start(leg, atoms, rng)
            self._engines = {leg.stage: Engine(self._system(guests), start, self.platform, _seed(rng))}
        engine = self._engines[leg.stage]
        frames: dict[str, list[Any]] = {}
        kept = leg.stage != "compress"
        path, interval = self.folder / "trajectories" / f"{name}.dcd", frame_interval(leg)
        with structures.trajectory(path, atoms, interval) if kept else nullcontext() as write:

            def on_frame(state: State) -> None:
                if write:
                    write(state)
                for key, value in self._observe(leg, state, rng).items():
                    frames.setdefault(key, []).append(value)

            engine.seconds = 0
            volumes = engine.run(leg, on_frame)
        facts = {"volumes": volumes, "kelvin": leg.kelvin, "interval": interval, "openmm_seconds": engine.seconds}
        return {**engine.state._asdict(), **frames, **facts}

    def _start(self, leg: Leg, atoms: Any, rng: np.random.Generator) -> State:
        """Where this stage had got to, or else the end of the one that it follows."""
        follows = {"compress": "build", "sample": "compress"}.get(leg.stage, "sample")
        record = (self.records.get(leg.stage) or self.records[follows])[-1]
        state = State(record["positions"], float(record["box"]))
        if leg.stage not in self.records and leg.stage == "sample":
            if speared_rings(self.mol, *state):
                raise CellError("a bond speared a ring during compression")
            structures.write_pdb(self.folder / "cell.pdb", atoms, state)
        if leg.stage not in self.records and leg.stage == "diffuse":
            state = self._loaded(state, rng)
            structures.write_pdb(self.folder / "cell-with-gases.pdb", atoms, state)
        return state

    def _observe(self, leg: Leg, state: State, rng: np.random.Generator) -> dict[str, Any]:
        if leg.stage == "sample":
            host = Host(state, self.sites, self.protocol.cutoff)
            widom = [host.widom(GASES[gas], leg.kelvin, self.protocol.insertions, rng) for gas in self.protocol.gases]
            return {"boxes": state.box, "widom": widom, "occupied": occupied_share(state, self._radii, rng)}
        if leg.stage == "diffuse":
            sizes = [len(self._radii), *(len(gas_particles(GASES[gas])) for gas in self._guests)]
            polymer, *guests = (part.mean(0) for part in np.split(state.positions, np.cumsum(sizes)[:-1]))
            # The thermostat makes the whole cell wander, and faster than a gas does within it.
            return {"paths": np.array(guests) - polymer}
        return {}

    def _loaded(self, state: State, rng: np.random.Generator) -> State:
        """With each gas molecule in the best free place that is not beside an earlier one."""
        host, taken, particles = Host(state, self.sites, self.protocol.cutoff), np.empty((0, 3)), [state.positions]
        for gas in map(GASES.__getitem__, self._guests):
            centres, axes, energies = host.trials(gas, 100 * len(self._radii), rng)
            gaps = np.linalg.norm(nearest_image(centres[:, None] - taken, state.box), axis=2)
            if not (free := (gaps > _GAS_SPACING).all(1)).any():
                raise CellError("it has no room for the gases")
            best = np.where(free, energies, np.inf).argmin()
            taken = np.vstack([taken, centres[best]])
            particles.append(centres[best] + np.outer(gas_particles(gas), axes[best]))
        return State(np.concatenate(particles), state.box)

    def _system(self, guests: Sequence[str]) -> openmm.System:
        system = make_system(self.mol, self.protocol.cutoff, [GASES[gas] for gas in guests])
        constrain_fast_bonds(system, self.mol)
        return system

    @cached_property
    def _guests(self) -> list[str]:
        return list(self.protocol.gases) * max(2, round(self.protocol.molecules * self.contents.atoms / 1000))

    @cached_property
    def _radii(self) -> Array:
        return np.array([RADII[atom.GetSymbol()] for atom in self.mol.GetAtoms()])


def _seed(rng: np.random.Generator) -> int:
    return int(rng.integers(1, 2**31))
