"""Structures as PDB files, and trajectories as DCD files."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from openmm import app, unit
from rdkit import Chem

from polyrl_hf.files import atomic
from polyrl_hf.md.dynamics import State
from polyrl_hf.md.forcefield import gas_particles
from polyrl_hf.md.sites import GASES
from polyrl_hf.parallel import batched


def topology(mol: Chem.Mol, gases: Sequence[str] = ()) -> app.Topology:
    """In the order of `make_system`. A gas's masses and sites have no element."""
    found = app.Topology()
    polymer, atoms = found.addChain(), []
    # An atom's name has four characters, and must be unique in its residue.
    for batch in batched((atom.GetSymbol() for atom in mol.GetAtoms()), 99):
        residue = found.addResidue("POL", polymer)
        for number, symbol in enumerate(batch, start=1):
            atoms.append(found.addAtom(f"{symbol}{number}", app.Element.getBySymbol(symbol), residue))
    for bond in mol.GetBonds():
        found.addBond(atoms[bond.GetBeginAtomIdx()], atoms[bond.GetEndAtomIdx()])
    chain = found.addChain() if gases else None
    for name in gases:
        residue = found.addResidue(name, chain)
        for number, _ in enumerate(gas_particles(GASES[name]), start=1):
            found.addAtom(f"X{number}", None, residue)
    return found


def write_pdb(path: Path, atoms: app.Topology, state: State) -> None:
    atoms.setPeriodicBoxVectors(np.eye(3) * state.box * unit.nanometer)
    with atomic(path) as scratch, scratch.open("w") as file:
        app.PDBFile.writeFile(atoms, state.positions * unit.nanometer, file)


@contextmanager
def trajectory(path: Path, atoms: app.Topology, interval: float) -> Iterator[Callable[[State], None]]:
    """A function that adds a frame. The file appears once it is whole."""
    atoms.setUnitCellDimensions((1, 1, 1))  # tells the writer that frames carry a box
    with atomic(path) as scratch, scratch.open("wb") as file:
        writer = app.DCDFile(file, atoms, interval)
        yield lambda state: writer.writeModel(state.positions * unit.nanometer, (state.box,) * 3)
