"""Grow chains in a loose periodic box, by stitching conformers of a segment end to end. Lengths are in angstrom."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from rdkit import Chem, rdBase
from rdkit.Chem import rdDistGeom, rdForceFieldHelpers
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from polyrl_hf.chem.periodic import Array
from polyrl_hf.md.chain import Unit, make_carbon
from polyrl_hf.md.contents import Contents

_CONFORMERS, _CONTEXT_BONDS = 24, 4
_CONTACT, _CLASH = 4.0, 2.6
_RETREATS = 30  # for each segment of a chain


class CellError(Exception):
    """This cell cannot go on. Another one, from other random numbers, may."""


@dataclass(frozen=True)
class Shapes:
    """Conformers of a segment between its neighbours. Arrays have shape (conformers, atoms, 3).

    A segment is placed by laying its `entry` on the `exit` of the one before: they are the same atoms around the joint.
    Each ends with the head atoms of the later segment, and starts with the tail atoms of the earlier one.
    """

    atoms: Array
    entry: Array
    exit: Array
    apart: Array  # (atoms, atoms): whether one of a segment and one of the segment before are over three bonds apart

    @classmethod
    def of(cls, segment: Unit, rng: np.random.Generator) -> Self:
        size, trimer = segment.size, segment.repeated(3).capped()
        bonds = Chem.GetDistanceMatrix(trimer)
        kept = np.flatnonzero(bonds[size : 2 * size].min(0) <= _CONTEXT_BONDS)
        found = _conformers(_cut_out(trimer, kept), rng)
        if not any(atom.GetChiralTag() != Chem.ChiralType.CHI_UNSPECIFIED for atom in trimer.GetAtoms()):
            found = np.concatenate([found, -found])
        tails = segment.tail_atoms
        behind = sorted(np.flatnonzero(bonds[tails, :size].min(0) == 1), key=bonds[segment.head_atoms[0]].__getitem__)
        # Three atoms fix a linear chain's joint, and always fit, whichever way its stereocentres point.
        joint = np.array([*tails, *behind[: 1 if segment.strands == 1 else None], *np.add(segment.head_atoms, size)])
        parts = (np.arange(size, 2 * size), joint, joint + size)
        atoms, entry, exit = (found[:, np.searchsorted(kept, part)] for part in parts)
        return cls(atoms, entry, exit, bonds[size : 2 * size, :size] > 3)


def packings(contents: Contents, box: float, rng: np.random.Generator) -> Iterator[Array]:
    """Ever new coordinates for the contents, with the hydrogens last."""
    shapes = Shapes.of(contents.segment, rng)
    while True:
        cell, placed = contents.molecule(), np.empty((0, 3))
        for _ in range(contents.chains):
            chain = _grow_chain(shapes, contents.count, contents.segment.strands, placed, box, rng)
            placed = np.concatenate([placed, chain])
        conformer = Chem.Conformer(len(placed))
        conformer.SetPositions(placed)
        cell.AddConformer(conformer)
        yield Chem.AddHs(cell, addCoords=True).GetConformer().GetPositions()


def speared_rings(mol: Chem.Mol, positions: Array, box: float) -> list[tuple[int, ...]]:
    """The rings that a bond passes through. No dynamics would ever free it."""
    ends = np.array([(bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()) for bond in mol.GetBonds()])
    middles, halves = positions[ends].mean(1), np.diff(positions[ends], axis=1)[:, 0] / 2
    tree, reach = periodic_tree(middles, box), np.linalg.norm(halves, axis=1).max()
    speared = []
    for ring in mol.GetRingInfo().AtomRings():
        centre = positions[list(ring)].mean(0)
        corners = positions[list(ring)] - centre
        near = np.array(tree.query_ball_point(centre, np.linalg.norm(corners, axis=1).max() + reach), int)
        near = near[~np.isin(ends[near], ring).any(1)]
        # middle + t * half = u * corner + v * next corner, for each triangle of a fan from the centre.
        sides = np.broadcast_arrays(corners, np.roll(corners, 1, axis=0), -halves[near, None])
        inverse = np.linalg.pinv(np.stack(sides, axis=-1))
        target = nearest_image(middles[near] - centre, box)[:, None]
        u, v, t = np.einsum("btij,btj->ibt", inverse, np.broadcast_to(target, sides[0].shape))
        reached = u[..., None] * sides[0] + v[..., None] * sides[1] + t[..., None] * sides[2]
        if np.any((u >= 0) & (v >= 0) & (u + v <= 1) & (np.abs(t) <= 1) & np.isclose(reached, target).all(-1)):
            speared.append(ring)
    return speared


def periodic_tree(points: Array, box: float) -> KDTree:
    # The second remainder takes care of tiny negative numbers, for which the first gives the box itself.
    return KDTree(points.astype(float) % box % box, boxsize=box)


def nearest_image(vectors: Array, box: float) -> Array:
    return vectors - box * np.round(vectors / box)


def _cut_out(mol: Chem.Mol, kept: Array) -> Chem.Mol:
    piece = Chem.RWMol(mol)
    Chem.Kekulize(piece, clearAromaticFlags=True)
    dropped = set(range(mol.GetNumAtoms())) - set(kept.tolist())
    for index in sorted(dropped, reverse=True):
        for other in piece.GetAtomWithIdx(index).GetNeighbors():
            make_carbon(other)
            for bond in other.GetBonds():  # a mark that refers to a missing atom crashes RDKit
                bond.SetStereo(Chem.BondStereo.STEREONONE)
        piece.RemoveAtom(index)
    Chem.SanitizeMol(piece)
    return piece


def _conformers(piece: Chem.Mol, rng: np.random.Generator) -> Array:
    """Relaxed conformers. Unmarked stereocentres and double bonds come out either way, which makes a chain atactic."""
    mol, settings = Chem.AddHs(piece), rdDistGeom.ETKDGv3()
    settings.randomSeed, settings.useRandomCoords, settings.maxIterations = int(rng.integers(1, 2**31)), True, 20
    with rdBase.BlockLogs():
        if not rdDistGeom.EmbedMultipleConfs(mol, _CONFORMERS, settings):
            raise CellError("no 3D structure of the repeat unit was found. It may be too strained to exist")
        energies = np.array(rdForceFieldHelpers.MMFFOptimizeMoleculeConfs(mol, maxIters=100, mmffVariant="MMFF94s"))[
            :, 1
        ]
    # This drops what a chain would never leave again, such as a bridgehead that points inwards.
    likely = energies <= energies.min() + max(10, piece.GetNumAtoms() / 4)
    return np.array([conformer.GetPositions() for conformer in mol.GetConformers()])[likely]


def _grow_chain(shapes: Shapes, count: int, strands: int, others: Array, box: float, rng: np.random.Generator) -> Array:
    """The chain's atoms, then its caps. Each step keeps the least crowded trial, and backs out of dead ends."""
    steps: list[list[Array]] = []
    retreats = _RETREATS * count
    size = shapes.atoms.shape[1]
    while len(steps) < count:
        if steps:
            targets = np.broadcast_to(steps[-1][2], shapes.entry.shape)
        else:
            turns = Rotation.random(len(shapes.entry), rng=rng).as_matrix()
            targets = shapes.entry @ turns + rng.uniform(0, box, (len(turns), 1, 3))
        trials = _overlay(shapes, targets)
        misfit = np.square(trials[1] - targets).sum(2).mean(1)
        earlier = np.concatenate([others, *(step[0] for step in steps)])
        gaps = np.linalg.norm(nearest_image(trials[0][:, :, None] - earlier, box), axis=-1)
        if steps:
            gaps[:, :, -size:] = np.where(shapes.apart, gaps[:, :, -size:], np.inf)
        crowding = np.square((_CONTACT - gaps).clip(min=0)).sum((1, 2))
        best = np.argmin(crowding + 100 * misfit - rng.gumbel(size=len(misfit)))
        if retreats and gaps[best].min(initial=math.inf) < _CLASH:
            retreats -= 1
            del steps[-rng.geometric(0.5) :]
        else:
            steps.append([part[best] for part in trials])
    return np.concatenate([*(step[0] for step in steps), steps[0][1][:strands], steps[-1][2][-strands:]])


def _overlay(shapes: Shapes, targets: Array) -> list[Array]:
    """Each conformer's atoms, entry and exit, once its entry lies on its target (Kabsch)."""
    source, destination = shapes.entry.mean(1, keepdims=True), targets.mean(1, keepdims=True)
    left, _, right = np.linalg.svd((shapes.entry - source).mT @ (targets - destination))
    left[:, :, -1] *= np.linalg.det(left @ right)[:, None]
    return [(part - source) @ left @ right + destination for part in (shapes.atoms, shapes.entry, shapes.exit)]
