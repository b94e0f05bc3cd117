"""Tanimoto similarity between polymers, and families of similar ones."""

from collections.abc import Iterable, Sequence

from rdkit import DataStructs
from rdkit.DataStructs import ExplicitBitVect

from polyrl_hf.chem.fragments import environments
from polyrl_hf.chem.periodic import chains
from polyrl_hf.chem.polymer import Polymer
from polyrl_hf.parallel import batched

SAME_FAMILY = 0.6
_BITS = 2048


def fingerprints(polymers: Iterable[Polymer]) -> list[ExplicitBitVect]:
    """Morgan fragments of the endless chain up to radius 2, folded."""
    found = []
    for batch in batched(polymers, 1024):
        graph = chains(batch)
        bits = (environments(graph, 2) % _BITS).T
        for stop, size in zip(graph.sizes.cumsum(), graph.sizes, strict=True):
            found.append(ExplicitBitVect(_BITS))
            found[-1].SetBitsFromList(bits[stop - size : stop].ravel().tolist())
    return found


def similarities(one: ExplicitBitVect, others: Sequence[ExplicitBitVect]) -> list[float]:
    return DataStructs.BulkTanimotoSimilarity(one, others)


def leaders(ranked: Iterable[ExplicitBitVect], most: int | None = None, threshold: float = SAME_FAMILY) -> list[int]:
    """The places of those that are not similar to an earlier leader: one for each family."""
    places: list[int] = []
    chosen: list[ExplicitBitVect] = []
    for place, fingerprint in enumerate(ranked):
        if max(similarities(fingerprint, chosen), default=0) < threshold:
            places.append(place)
            chosen.append(fingerprint)
            if len(places) == most:
                break
    return places
