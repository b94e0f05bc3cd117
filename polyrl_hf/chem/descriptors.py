"""Descriptors of the endless chain that bear on packing and on gas sorption. Each is a mean over atoms, or a ratio."""

import numpy as np
from rdkit import Chem

from polyrl_hf.chem.periodic import AROMATIC, Array, Chains

_TABLE = Chem.GetPeriodicTable()
_MASS = np.array([0.0] + [_TABLE.GetAtomicWeight(z) for z in range(1, 119)])
# Bondi radii in angstroms, and atomic polarisabilities in cubic angstroms. Rarer elements count as a large atom.
_RADIUS, _POLARISABILITY = np.full((2, 119), [[2.1], [5.0]])
for _z, _values in {
    1: (1.2, 0.39), 5: (2.13, 3.0), 6: (1.7, 1.2), 7: (1.55, 1.0), 8: (1.52, 0.6), 9: (1.47, 0.3),
    14: (2.1, 3.0), 15: (1.8, 1.6), 16: (1.8, 3.0), 17: (1.75, 2.3), 35: (1.85, 3.0),
}.items():  # fmt: skip
    _RADIUS[_z], _POLARISABILITY[_z] = _values
_SPHERE = 4 / 3 * np.pi * _RADIUS**3

# The natural logarithm of one atom descriptor over another, each with a small floor.
RATIOS = {
    "volume per backbone bond": ("volume", "backbone length"),
    "volume per backbone rotor": ("volume", "backbone rotors"),
    "backbone bonds per rotor": ("backbone length", "backbone rotors"),
    "permachor per volume": ("permachor", "volume"),
    "polar atoms per volume": ("polar atoms", "volume"),
    "mass per volume": ("mass", "volume"),
    "cohesion per volume": ("cohesion", "volume"),
    "polarisability per volume": ("polarisability", "volume"),
    "side-group bulk per rotor": ("rigid side-group bulk", "rotors"),
}


def atom_descriptors(c: Chains) -> dict[str, Array]:
    """Each atom's part in each descriptor."""

    def next_to(atoms: Array, bonds: Array | bool = True) -> Array:
        return c.around(atoms[c.target] & bonds)

    z, h = c.element, c.hydrogens
    carbon, nitrogen, oxygen, fluorine, silicon = z == 6, z == 7, z == 8, z == 9, (z == 14) | (z == 32) | (z == 50)
    ring_bond, ring = c.in_ring > 0, c.rings > 0
    degree = c.around(np.ones(len(c.source)))
    ring_bonds, aromatic_bonds = c.around(ring_bond), c.around(c.order == AROMATIC)
    aromatic, triple = aromatic_bonds > 0, c.around(c.order == 3) > 0
    saturated = c.around(c.order > 1) == 0
    oxo = next_to(oxygen, c.order == 2)
    carbonyl = carbon & (oxo > 0)
    acyl_neighbours = next_to(carbonyl, c.order == 1)
    bridging_oxygen = oxygen & (degree == 2)
    ether = bridging_oxygen & (acyl_neighbours == 0) & (next_to(silicon) == 0)
    methyl = carbon & (h == 3)

    backbone = c.on_path > 0
    while (grown := backbone | (next_to(backbone, ring_bond) > 0)).sum() > backbone.sum():
        backbone = grown
    first_shell = ~backbone & (next_to(backbone) > 0)
    second_shell = ~backbone & ~first_shell & (next_to(first_shell) > 0)
    far = ~(backbone | first_shell | second_shell)

    # A bond to a methyl, CF3 or trimethylsilyl group turns without moving the chain, and an acyl bond hardly turns.
    spinner = (degree == 4) & (c.around(degree[c.target] == 1) == 3) | (degree == 1)
    acyl = carbonyl[c.source] & (nitrogen | oxygen)[c.target] | carbonyl[c.target] & (nitrogen | oxygen)[c.source]
    rotor = (c.order == 1) & ~ring_bond & ~spinner[c.source] & ~spinner[c.target] & ~acyl
    in_backbone = backbone[c.source] & backbone[c.target]
    crowding = c.around(np.maximum(degree[c.target] - 2, 0) * aromatic[c.target] * aromatic[c.source])
    hindrance = (crowding + np.maximum(degree - 2, 0) * ~aromatic)[c.source]
    branches = next_to(~backbone & (degree > 2)) + next_to(~backbone)

    # Van der Waals volume by Zhao, Abraham and Zissimos (2003), shared out among the atoms.
    volume = _SPHERE[z] + h * (_SPHERE[1] - 5.92) - 2.96 * degree - 14.7 * aromatic / 6 - 3.8 * (ring & ~aromatic) / 6
    hydroxyl, amine_h = oxygen & (h > 0), nitrogen * h
    nitrile, amide, imide = nitrogen & triple, nitrogen & (acyl_neighbours == 1), nitrogen & (acyl_neighbours == 2)
    halogen = (z == 17) | (z == 35) | (z == 53)
    # Rough shares of the cohesive energy in kJ/mol, of the size of Fedors' group contributions.
    cohesion = (
        np.select([aromatic, carbon & (h == 0), carbon & (h == 1), carbon], [5.3, 1.5, 3.4, 4.8], 0)
        + 15 * oxo + 3.3 * bridging_oxygen + 28 * hydroxyl + 4 * nitrogen + 10 * amine_h + 20 * nitrile
        + 1.2 * fluorine + 11.5 * halogen + 3.4 * silicon + 12 * ((z == 15) | (z == 16))
    )  # fmt: skip
    # In the manner of Salame's Permachor, whose mean along the backbone falls as log permeability rises.
    acyclic_carbon = carbon & ~aromatic & ~carbonyl & ~triple
    permachor = (
        acyclic_carbon * np.select([~saturated, h >= 2, h == 1], [-6, 15, 0], -50) + 10 * aromatic + 70 * ether
        + 51 * (oxo + (bridging_oxygen & (acyl_neighbours > 0))) + 255 * hydroxyl + 205 * nitrile
        + 258 * (amine_h > 0) + 60 * (nitrogen & ~triple & (h == 0)) + 108 * halogen + 35 * fluorine - 116 * silicon
    )  # fmt: skip
    columns = {
        "permachor": (permachor + 40) / 60,
        "volume": volume / 15,
        "mass": (_MASS[z] + 1.008 * h) / 14,
        "polarisability": _POLARISABILITY[z] + 0.39 * h,
        "cohesion": cohesion / 5,
        "hydrogens": h,
        "carbon": carbon,
        "nitrogen": nitrogen,
        "oxygen": oxygen,
        "fluorine": fluorine,
        "silicon or germanium": silicon,
        "sulfur": z == 16,
        "phosphorus": z == 15,
        "chlorine, bromine or iodine": halogen,
        "charged atoms": c.charge != 0,
        "aromatic atoms": aromatic,
        "aromatic CH": aromatic & (h == 1),
        "alicyclic atoms": ring & saturated,
        "ring-fusion atoms": ring_bonds == 3,
        "spiro and bridgehead atoms": (ring_bonds > 2) & saturated,
        "alkene carbon": carbon & (next_to(carbon, c.order == 2) > 0),
        "methyl groups": methyl,
        "methyl on aromatic rings": methyl & (next_to(aromatic) > 0),
        "methyl on four-bonded atoms": methyl & (next_to(degree == 4) > 0),
        "methylene groups": carbon & (h == 2),
        "methylene runs": carbon & (h == 2) & (next_to(carbon & (h == 2)) > 0) & ~ring,
        "four-bonded atoms": (degree == 4) & saturated,
        "CF3 groups": next_to(fluorine) == 3,
        "carbonyl groups": carbonyl,
        "sulfonyl groups": (z == 16) & (oxo == 2),
        "ester oxygen": bridging_oxygen & (acyl_neighbours > 0),
        "aliphatic ether oxygen": ether & (next_to(aromatic) == 0),
        "aryl ether oxygen": ether & (next_to(aromatic) > 0) & ~ring,
        "ring ether oxygen": ether & ring,
        "siloxane oxygen": bridging_oxygen & (next_to(silicon) > 0),
        "hydroxyl groups": hydroxyl,
        "N-H groups": amine_h,
        "hydrogen-bond donors": hydroxyl + amine_h,
        "polar atoms": oxo + hydroxyl + nitrogen + 0.4 * bridging_oxygen,
        "nitrile groups": nitrile,
        "amide nitrogen": amide,
        "imide nitrogen": imide,
        "backbone atoms": backbone,
        "backbone length": c.on_path,
        "backbone ring atoms": backbone & ring,
        "backbone double bonds": c.around((c.order == 2) & in_backbone & ~ring_bond) / 2,
        "backbone heteroatoms": backbone & ~carbon & ~ring,
        "backbone branching": backbone * ~aromatic * branches,
        "substituents on backbone rings": backbone * aromatic * branches,
        "backbone rotors": c.around(rotor & in_backbone) / 2,
        "free backbone rotors": c.around((rotor & in_backbone) * (hindrance == 0)) / 2,
        "hindrance at backbone rotors": c.around((rotor & in_backbone) * hindrance) / 2,
        "ortho-substituted rotors": c.around(rotor * aromatic[c.source] * crowding[c.source]),
        "side-group rotors": c.around(rotor & ~in_backbone) / 2,
        "rotors": c.around(rotor) / 2,
        "rigid side-group bulk": ~backbone * volume / 15 * (c.around(rotor) < 2),
        "atoms two bonds off the backbone": second_shell,
        "atoms far off the backbone": far,
    }
    return {name: values.astype(float) for name, values in columns.items()}


def descriptors(chains: Chains) -> dict[str, Array]:
    """One value per polymer for each name."""
    parts = atom_descriptors(chains)
    table = chains.total(np.stack(list(parts.values()), axis=1)) / chains.sizes[:, None]
    means = dict(zip(parts, table.T, strict=True))
    return means | {
        name: np.log((means[top].clip(min=0) + 0.02) / (means[bottom] + 0.02)) for name, (top, bottom) in RATIOS.items()
    }
