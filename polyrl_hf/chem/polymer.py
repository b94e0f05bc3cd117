"""A polymer, whatever its spelling."""

from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from hashlib import blake2b
from random import Random

from rdkit import Chem, rdBase

from polyrl_hf.chem import blocks as block
from polyrl_hf.chem.blocks import Blocks
from polyrl_hf.chem.cuts import split
from polyrl_hf.chem.joints import split_text
from polyrl_hf.chem.notation import plain_ends
from polyrl_hf.chem.validity import STAR, closures, read_unit
from polyrl_hf.errors import InvalidPolymerError


@dataclass(frozen=True, init=False, repr=False)
class Polymer:
    """A linear or ladder homopolymer. Two are equal for any atom order, cut point, repeat multiple or stereo marks.

    Attributes:
        psmiles: The text as given, with plain `*` ends.
        key: A short identifier of the polymer.
        blocks: The shortest repeat, as the pieces between the places where the chain can be cut.

    Raises:
        InvalidPolymerError: The text is not a repeat unit. The message says why.
    """

    key: str
    psmiles: str = field(compare=False)
    blocks: Blocks = field(compare=False)

    def __init__(self, text: str) -> None:
        try:
            psmiles, letters = plain_ends(text)
            if found := split_text(psmiles):
                readings = [block.least_repeat(found)]
            else:
                mol = read_unit(psmiles)
                readings = [block.least_repeat(blocks) for blocks in split(mol, closures(mol, letters))]
            self._fill(min(readings, key=_most_regular) if len(readings) > 1 else readings[0], psmiles)
        except InvalidPolymerError as error:
            raise InvalidPolymerError(error.reason, text) from None

    @classmethod
    def from_blocks(cls, blocks: Blocks) -> "Polymer":
        """The polymer that repeats these blocks."""
        if block.is_double_stranded(blocks[0]):
            return cls(cls(_first_spelling([blocks])).canonical)
        polymer = cls.__new__(cls)
        polymer._fill(block.least_repeat(blocks), None)
        return polymer

    def _fill(self, blocks: Blocks, psmiles: str | None) -> None:
        vars(self).update(key=_key(blocks), blocks=blocks)
        # Spelling a ladder is also the last check that its ends join.
        canonical = self.canonical if self.is_ladder or not psmiles else ""
        vars(self).update(psmiles=psmiles or canonical)

    @cached_property
    def canonical(self) -> str:
        """The shortest repeat unit, spelled the same for every spelling of the polymer."""
        return _first_spelling(block.rotations(self.blocks))

    def __repr__(self) -> str:
        return f"Polymer({self.psmiles!r})"

    def __str__(self) -> str:
        return self.psmiles

    def _repr_svg_(self) -> str:
        from polyrl_hf.chem.drawing import draw

        return draw(self.conventional)

    @property
    def is_ladder(self) -> bool:
        """Whether the backbone is fused rings throughout. A unit cut through a ring may still be linear."""
        return block.is_double_stranded(self.blocks[0])

    @property
    def heavy_atoms(self) -> int:
        """Heavy atoms in the shortest repeat."""
        return sum(len(block.graph(part).atoms) for part in self.blocks)

    def respell(self, rng: Random, *, shuffle: bool = True, repeats: int = 1) -> str:
        """The polymer from a random cut and direction, and with `shuffle` in a random atom order too."""
        blocks = block.reverse_all(self.blocks) if rng.random() < 0.5 else self.blocks
        cuts = block.rotations(blocks * repeats)
        rng.shuffle(cuts)
        text = _first_spelling(cuts)
        if not shuffle:
            return text
        mol = Chem.MolFromSmiles(text)
        order = rng.sample(range(mol.GetNumAtoms()), mol.GetNumAtoms())
        return Chem.MolToSmiles(Chem.RenumberAtoms(mol, order), canonical=False)

    @property
    def conventional(self) -> str:
        """A spelling for pictures: cut beside heteroatoms, where monomers are joined, and not through a carbon cage."""

        def carbons_cut(cut: Blocks) -> int:
            ends = block.graph(cut[0]).heads + block.graph(cut[-1]).tails
            return sum((end.element == 6) + bool(end.symbol) * 3 for end in ends)

        return _first_spelling(sorted(block.rotations(self.blocks), key=carbons_cut))

    def oligomer(self, repeats: int, cap: str = "C") -> Chem.Mol:
        """A molecule of this many shortest repeats. Each end takes the atom `cap`: a methyl group, or `[H]`."""
        return Chem.MolFromSmiles(block.unlabel(block.spell(self.blocks * repeats)).replace("*", cap))

    def chain(self, context: int = 6) -> Chem.Mol:
        """An oligomer with `*` ends that holds every fragment spanning up to `context` backbone bonds."""
        return self.oligomer(1 + -(-context // sum(map(_span, self.blocks))), cap="*")

    @property
    def scaffold(self) -> str:
        """The Bemis-Murcko scaffold as P-SMILES: the backbone, the rings and what links them."""
        return block.unlabel(block.spell(self._scaffold_blocks()))

    @property
    def scaffold_key(self) -> str:
        return _key(self._scaffold_blocks())

    def _scaffold_blocks(self) -> Blocks:
        return block.least_repeat(tuple(map(_scaffold, self.blocks)))


def try_polymer(text: str) -> tuple[Polymer | None, str]:
    """The polymer and an empty string, or None and the reason why the text is not one."""
    try:
        return Polymer(text), ""
    except InvalidPolymerError as error:
        return None, error.reason


def _key(blocks: Blocks) -> str:
    # The letter stops a spreadsheet from reading the key as a number.
    return "P" + blake2b(" ".join(blocks).encode(), digest_size=8).hexdigest()


def _most_regular(blocks: Blocks) -> tuple[bool, Blocks]:
    """Of two readings, prefer a chain that is the same in both directions, as symmetric monomers make it."""
    return block.reverse_all(blocks) not in block.rotations(blocks), blocks


def _first_spelling(cuts: list[Blocks]) -> str:
    """The first of these cuts as P-SMILES. A small ladder needs several repeats before its sides are clear."""
    if not block.is_double_stranded(cuts[0][0]):
        return block.unlabel(block.spell(cuts[0]))
    for repeats in range(1, 5):
        for cut in cuts:
            if _reads_back(text := block.spell(cut * repeats)):
                return block.unlabel(text)
    raise InvalidPolymerError("has ends that do not join into a valid chain.")


def _reads_back(labelled: str) -> bool:
    with rdBase.BlockLogs():
        mol = Chem.MolFromSmiles(labelled)
    try:
        return mol is not None and len({mol.GetAtomWithIdx(star).GetIsotope() for star in closures(mol)[0].heads}) == 1
    except InvalidPolymerError:
        return False


@lru_cache(block.CACHE_SIZE)
def _span(part: str) -> int:
    """Backbone bonds from this block's head to the next block's head, by the shortest way."""
    mol = block.molecule(part)
    stars = {index: mol.GetAtomWithIdx(index).GetIsotope() for (index,) in mol.GetSubstructMatches(STAR)}
    paths = [Chem.GetShortestPath(mol, i, j) for i in stars for j in stars if stars[i] < stars[j]]
    return min(len(path) for path in paths if path) - 2


@lru_cache(block.CACHE_SIZE)
def _scaffold(part: str) -> str:
    # RDKit keeps what links rings, so a ring at each end keeps the backbone.
    mol = Chem.RWMol(block.molecule(part))
    size = mol.GetNumAtoms()
    for (star,) in mol.GetSubstructMatches(STAR):
        ring = [star, mol.AddAtom(Chem.Atom(0)), mol.AddAtom(Chem.Atom(0))]
        for i in range(3):
            mol.AddBond(ring[i - 1], ring[i], Chem.BondType.SINGLE)
    for index in range(size, mol.GetNumAtoms()):
        mol.GetAtomWithIdx(index).SetIsotope(9)
    mol.UpdatePropertyCache()
    Chem.FastFindRings(mol)
    Chem.GetSymmSSSR(mol)
    core = Chem.DeleteSubstructs(Chem.MurckoDecompose(mol), Chem.MolFromSmarts("[9#0]"))
    core.UpdatePropertyCache(strict=False)
    try:
        with rdBase.BlockLogs():
            return block.normalise(Chem.MolToSmiles(core))
    except InvalidPolymerError:  # a charged ring cannot always stand without its substituents
        return part
