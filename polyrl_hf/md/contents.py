"""How much of a polymer goes into a cell."""

import math
from dataclasses import dataclass
from typing import Self

from rdkit import Chem

from polyrl_hf.md.chain import Unit
from polyrl_hf.md.protocols import Protocol
from polyrl_hf.md.sites import require_typable, van_der_waals_volume

_SEGMENT_ATOMS, _CHAIN_ATOMS = 12, 2000


@dataclass(frozen=True)
class Contents:
    """What a cell holds: `chains` of `count` segments, where a segment is enough repeats to stitch conformers of."""

    segment: Unit
    count: int
    chains: int
    atoms: int

    @classmethod
    def of(cls, text: str, protocol: Protocol) -> Self:
        """Raises `InvalidPolymerError` for what cannot be simulated."""
        require_typable(unit := Unit.read(text))
        segment = unit.repeated(math.ceil(_SEGMENT_ATOMS / unit.size))
        one, two = (Chem.AddHs(segment.repeated(count).capped()) for count in (1, 2))
        atoms, volume = two.GetNumAtoms() - one.GetNumAtoms(), van_der_waals_volume(two) - van_der_waals_volume(one)
        # At the highest pressure no free volume is left, and the box must still be twice the cut-off.
        count = max(protocol.atoms / atoms, (2.06 * protocol.cutoff) ** 3 / volume, 2)
        chains = math.ceil(min(count * atoms / _CHAIN_ATOMS, count / 2))
        count = math.ceil(count / chains)
        return cls(segment, count, chains, chains * (one.GetNumAtoms() + (count - 1) * atoms))

    def molecule(self) -> Chem.Mol:
        """All chains, without hydrogens."""
        cell, chain = Chem.RWMol(), self.segment.repeated(self.count).capped()
        for _ in range(self.chains):
            cell.InsertMol(chain)
        Chem.SanitizeMol(cell)
        return cell
