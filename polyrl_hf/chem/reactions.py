"""Virtual polymerisation."""

from collections.abc import Sequence
from functools import cache, lru_cache

from rdkit import Chem, rdBase
from rdkit.Chem import rdChemReactions

from polyrl_hf.chem.blocks import CACHE_SIZE, Blocks
from polyrl_hf.chem.cuts import link, split
from polyrl_hf.chem.polymer import Polymer
from polyrl_hf.chem.templates import FAMILIES, Role
from polyrl_hf.chem.validity import STAR, Ends
from polyrl_hf.errors import InvalidPolymerError

_LETTERS = {"[1*]": "[e]", "[2*]": "[t]", "[3*]": "[d]", "[4*]": "[g]"}


@cache
def pattern(smarts: str) -> Chem.Mol:
    return Chem.MolFromSmarts(smarts)


def polymerise(family: str, monomers: Sequence[str]) -> Polymer | None:
    """The polymer that these monomers give, in the order of the family's roles, or None if they do not qualify."""
    residues = [residue(role, monomer) for role, monomer in zip(FAMILIES[family], monomers, strict=True)]
    if not all(residues):
        return None
    try:
        if "[3*]" not in residues[0]:
            return Polymer.from_blocks(sum(map(_blocks, residues), ()))
        text = max(Chem.MolToSmiles(link([_unit(part) for part in residues])).split("."), key=len)
        for label, letter in _LETTERS.items():
            text = text.replace(label, letter)
        return Polymer(text)
    except InvalidPolymerError:
        return None


@lru_cache(CACHE_SIZE)
def residue(role: Role, monomer: str) -> str:
    """What the monomer becomes in the chain, with labelled ends. Empty if it cannot play this role."""
    mol = _molecule(monomer)
    if not mol.HasSubstructMatch(pattern(role.group)):
        return ""
    if role.spoiler and mol.HasSubstructMatch(pattern(role.spoiler)):
        return ""
    outcomes = {monomer}
    for end in links(role):
        outcomes = {product for text in outcomes for product in react(role.group, end, text)}
    # A group that is left over would crosslink the polymer. Of several isomers, take the most symmetric.
    whole = [text for text in outcomes if not _molecule(text).HasSubstructMatch(pattern(role.group))]
    return min(whole, key=_symmetry_classes) if len(whole) > 1 else next(iter(whole), "")


def links(role: Role) -> list[str]:
    """The role's link pattern for each of its sites: the head, then the tail."""
    return [role.link, role.link.replace("[1*]", "[2*]").replace("[3*]", "[4*]")][: role.sites]


def react(before: str, after: str, smiles: str) -> set[str]:
    """Every product of changing one match of the pattern `before` into `after`."""
    products = set()
    with rdBase.BlockLogs():
        for (product,) in _reaction(before, after).RunReactants((_molecule(smiles),), maxProducts=64):
            if not Chem.SanitizeMol(product, catchErrors=True):
                products.add(Chem.MolToSmiles(product))
    return products


@cache
def _reaction(before: str, after: str) -> rdChemReactions.ChemicalReaction:
    return rdChemReactions.ReactionFromSmarts(f"({before})>>({after})")


@lru_cache(64)
def _molecule(smiles: str) -> Chem.Mol:
    mol = Chem.MolFromSmiles(smiles)
    Chem.Kekulize(mol, clearAromaticFlags=True)
    Chem.SetAromaticity(mol, Chem.AromaticityModel.AROMATICITY_MDL)
    return mol


def _symmetry_classes(text: str) -> tuple[int, str]:
    mol = Chem.MolFromSmiles(text.replace("[2*]", "[1*]").replace("[4*]", "[3*]"))
    return len(set(Chem.CanonicalRankAtoms(mol, breakTies=False))), text


def _unit(text: str) -> tuple[Chem.Mol, Ends]:
    mol = Chem.MolFromSmiles(text)
    star = {mol.GetAtomWithIdx(index).GetIsotope(): index for (index,) in mol.GetSubstructMatches(STAR)}
    return mol, Ends(*(tuple(star[label] for label in side if label in star) for side in ((1, 3), (2, 4))))


@lru_cache(CACHE_SIZE)
def _blocks(text: str) -> Blocks:
    mol, ends = _unit(text)
    return split(mol, [ends])[0]
