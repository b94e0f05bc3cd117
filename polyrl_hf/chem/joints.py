"""Split a linear unit that is written from head to tail into blocks, as text.

Generators and corpora spell polymers this way. Their blocks recur, so most of a polymer need not go through RDKit.
"""

import re
from functools import lru_cache
from itertools import pairwise

from rdkit import Chem

from polyrl_hf.chem.blocks import CACHE_SIZE, Blocks
from polyrl_hf.chem.validity import MAX_ATOMS, read_unit
from polyrl_hf.errors import InvalidPolymerError

_HEAD_TO_TAIL = re.compile(r"\*([=#]?)[A-Za-z\[][^*.%:$<>@/\\]*(?<![-=#(])\1\*")
# An atom with the bond before it, a ring number, or a bracket.
_TOKEN = re.compile(r"[-=#]?(\[[^\]]*\]|Cl|Br|[A-Za-z*])|(\d)|([()])")


def split_text(psmiles: str) -> Blocks | None:
    """None for any other spelling, and for an invalid one: `cuts.split` reads those, and finds what is wrong."""
    if len(psmiles) > MAX_ATOMS or not _HEAD_TO_TAIL.fullmatch(psmiles):
        return None
    cuts, rings, depth = [], set[str](), 0
    for token in _TOKEN.finditer(psmiles, 1):
        _, ring, bracket = token.groups()
        if ring:
            rings ^= {ring}
        elif bracket:
            depth += 1 if bracket == "(" else -1
        elif not depth and not rings:  # outside every branch and ring, so the bond before this atom is a cut
            cuts.append((token.start(), token.start(1)))
    if len(cuts) < 2 or cuts[0][0] != 1 or cuts[-1][1] != len(psmiles) - 1:
        return None
    blocks = tuple(_block(psmiles[start:stop]) for (start, _), (_, stop) in pairwise(cuts))
    return blocks if all(blocks) else None


@lru_cache(CACHE_SIZE)
def _block(text: str) -> str:
    """Empty if the text, with the bonds at both its ends, is not valid."""
    try:
        return Chem.MolToSmiles(read_unit(f"[1*]{text}[2*]"))
    except InvalidPolymerError:
        return ""
