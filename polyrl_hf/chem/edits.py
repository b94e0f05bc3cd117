"""Random edits of repeat units: of the atoms of one block, or of the sequence of blocks."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from random import Random

from rdkit import Chem, rdBase

from polyrl_hf.chem import blocks as block
from polyrl_hf.chem.blocks import Blocks
from polyrl_hf.chem.reactions import pattern
from polyrl_hf.chem.substituents import ON_RINGS, PENDANT
from polyrl_hf.errors import InvalidPolymerError

_SMALL_GROUPS = (*ON_RINGS, "C", "C", "C", "O", "N", "S(C)(=O)=O", "C(C)=O", "C(=O)O", "C(=O)OC", "O[Si](C)(C)C")
_LINKERS = ("C", "O", "S", "C(=O)", "C(C)(C)", "[Si](C)(C)", "S(=O)(=O)")
# Each is fused through its first and last atoms.
_FUSED_RINGS = ("C=CC=C", "C(C)(C)CCC(C)(C)", "C(C)(C)CC(C)(C)", "OCO", "OCCO", "CCC", "C=CN=C")
_SWAPS = {
    6: (7, 7, 8, 14),
    7: (6,),
    8: (6, 16, 7),
    9: (17, 6),
    14: (6, 32),
    16: (8, 6),
    17: (9, 35, 6),
    32: (14,),
    35: (17, 9),
}

_WITH_HYDROGEN = "[!H0]"
_SIDE_BOND = "[!#0]-!@[!#0]"


def mutate(blocks: Blocks, donor: Blocks, rng: Random) -> Blocks | None:
    """Edit one block, or all copies of it, perhaps with a side group of the donor. None if the edit fails."""
    place = rng.choices(range(len(blocks)), [len(part) for part in blocks])[0]
    mol = Chem.RWMol(block.molecule(blocks[place]))
    Chem.Kekulize(mol, clearAromaticFlags=True)
    edit = rng.choices(list(_EDITS), list(_EDITS.values()))[0]
    if not edit(mol, _Chooser(blocks[place], donor, rng)):
        return None
    with rdBase.BlockLogs():
        if Chem.SanitizeMol(mol, catchErrors=True):
            return None
        try:
            new = block.normalise(".".join(piece for piece in Chem.MolToSmiles(mol).split(".") if "*" in piece))
        except InvalidPolymerError:
            return None
    changes = {blocks[place]: new, block.reverse(blocks[place]): block.reverse(new)} if rng.random() < 0.5 else {}
    return tuple(new if k == place else changes.get(part, part) for k, part in enumerate(blocks))


def crossover(first: Blocks, second: Blocks, rng: Random) -> Blocks | None:
    """Replace a run of one parent's blocks, which may be empty, with a run of the other's, which may be too."""
    left = rng.choice(block.rotations(first))
    right = rng.choice(block.rotations(block.reverse_all(second) if rng.random() < 0.5 else second))
    dropped = rng.choice([0, 1, 1, rng.randrange(len(left))])
    added = rng.choice([dropped, dropped, 0, rng.randint(1, len(right))])
    child = left[dropped:] + right[:added]
    graphs = [block.graph(part) for part in child]
    ends = [(graphs[k - 1].tails, graphs[k].heads) for k in range(len(graphs))]
    fits = all(sorted(end.symbol for end in tails) == sorted(end.symbol for end in heads) for tails, heads in ends)
    return child if child and fits else None


class _Chooser:
    """Random choices within one block. Half of the time, a choice extends to all equivalent places."""

    def __init__(self, part: str, donor: Blocks, rng: Random) -> None:
        self.part, self.donor, self.rng = part, donor, rng

    def sites(self, smarts: str, keep: Callable[[tuple[int, ...]], bool] = bool) -> list[tuple[int, ...]]:
        matches = [m for m in block.molecule(self.part).GetSubstructMatches(pattern(smarts), uniquify=False) if keep(m)]
        if not matches:
            return []
        chosen = self.rng.choice(matches)
        if self.rng.random() < 0.5:
            return [chosen]
        ranks = _symmetry(self.part)
        alike = [match for match in matches if [ranks[i] for i in match] == [ranks[i] for i in chosen]]
        return list({frozenset(match): match for match in alike}.values())

    def side_bonds(self) -> list[tuple[int, ...]]:
        return self.sites(_SIDE_BOND, _side_groups(self.part).__contains__)

    def group(self) -> str:
        donated = [group for part in self.donor for group in _side_groups(part).values()]
        return self.rng.choice(self.rng.choice([_SMALL_GROUPS, _SMALL_GROUPS, PENDANT, donated or _SMALL_GROUPS]))


@lru_cache(4096)
def _symmetry(part: str) -> list[int]:
    return list(Chem.CanonicalRankAtoms(block.molecule(part), breakTies=False, includeIsotopes=False))


@lru_cache(4096)
def _side_groups(part: str) -> dict[tuple[int, ...], str]:
    """For each single bond that leads away from the backbone, the SMILES of what it leads to."""
    mol = block.molecule(part)
    found: dict[tuple[int, ...], str] = {}
    neighbours = [[other.GetIdx() for other in atom.GetNeighbors()] for atom in mol.GetAtoms()]
    stars = {atom.GetIdx() for atom in mol.GetAtoms() if not atom.GetAtomicNum()}
    for inner, outer in mol.GetSubstructMatches(pattern(_SIDE_BOND), uniquify=False):
        beyond = [outer]
        for atom in beyond:
            beyond += [other for other in neighbours[atom] if other != inner and other not in beyond]
        if stars.isdisjoint(beyond):
            group_first = Chem.RenumberAtoms(
                mol, beyond + [atom for atom in range(len(neighbours)) if atom not in beyond]
            )
            found[inner, outer] = Chem.MolFragmentToSmiles(group_first, list(range(len(beyond))), canonical=False)
    return found


@lru_cache(1024)
def _fragment(smiles: str) -> Chem.Mol:
    mol = Chem.MolFromSmiles(smiles, sanitize=False)
    mol.UpdatePropertyCache(strict=False)
    return mol


def _attach(mol: Chem.RWMol, smiles: str, atoms: Sequence[int], *, through_last: bool = False) -> None:
    """Bond a group's first atom to these atoms, or with `through_last` its last backbone atom to the second one."""
    start = mol.GetNumAtoms()
    mol.InsertMol(_fragment(smiles))
    last = mol.GetNumAtoms() - 1 - 2 * smiles.endswith("(C)(C)") if through_last else start
    for atom, end in zip(atoms, (start, last), strict=False):
        mol.AddBond(atom, end, Chem.BondType.SINGLE)
        _free_hydrogens(mol, atom, end)


def _free_hydrogens(mol: Chem.RWMol, *atoms: int) -> None:
    for atom in map(mol.GetAtomWithIdx, atoms):
        atom.SetNoImplicit(False)
        atom.SetNumExplicitHs(0)


def _add_group(mol: Chem.RWMol, choose: _Chooser) -> bool:
    sites, group = choose.sites(_WITH_HYDROGEN), choose.group()
    for site in sites:
        _attach(mol, group, site)
    return bool(sites)


def _remove_group(mol: Chem.RWMol, choose: _Chooser, replacement: str = "") -> bool:
    sites = choose.side_bonds()
    for inner, outer in sites:
        mol.RemoveBond(inner, outer)
        _free_hydrogens(mol, inner, outer)
        if replacement:
            _attach(mol, replacement, [inner])
    return bool(sites)


def _replace_group(mol: Chem.RWMol, choose: _Chooser) -> bool:
    return _remove_group(mol, choose, choose.group())


def _swap_element(mol: Chem.RWMol, choose: _Chooser) -> bool:
    sites = choose.sites(f"[{','.join(f'#{element}' for element in _SWAPS)};+0]")
    element = choose.rng.choice(_SWAPS[mol.GetAtomWithIdx(sites[0][0]).GetAtomicNum()]) if sites else 0
    for (index,) in sites:
        mol.GetAtomWithIdx(index).SetAtomicNum(element)
        _free_hydrogens(mol, index)
    return bool(sites)


def _insert_linker(mol: Chem.RWMol, choose: _Chooser) -> bool:
    sites, linker = choose.sites("*-*"), choose.rng.choice(_LINKERS)
    for site in sites:
        mol.RemoveBond(*site)
        _attach(mol, linker, site)
    return bool(sites)


def _fuse_ring(mol: Chem.RWMol, choose: _Chooser) -> bool:
    sites, ring = choose.sites("[!H0]@[!H0]"), choose.rng.choice(_FUSED_RINGS)
    for site in sites:
        _attach(mol, ring, site, through_last=True)
    return bool(sites)


_EDITS: dict[Callable[[Chem.RWMol, _Chooser], bool], float] = {
    _add_group: 4,
    _replace_group: 4,
    _remove_group: 2,
    _swap_element: 1.5,
    _insert_linker: 1,
    _fuse_ring: 0.5,
}
