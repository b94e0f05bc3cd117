"""How valid, varied, new and high-scoring a search's polymers are. All counting is by identity."""

import heapq
from collections.abc import Iterable, Sequence
from functools import lru_cache
from statistics import fmean

from polyrl_hf.chem import Polymer, try_polymer
from polyrl_hf.chem.accessibility import sa_score
from polyrl_hf.chem.similarity import fingerprints, similarities
from polyrl_hf.data.index import TrainingIndex

_DIVERSITY_SAMPLE = 1000
_cached_sa = lru_cache(1024)(sa_score)


def first_spellings(texts: Iterable[str]) -> tuple[dict[Polymer, int], float]:
    """The place where each distinct polymer first occurs, and the share of the texts that are valid."""
    polymers = [try_polymer(text)[0] for text in texts]
    places: dict[Polymer, int] = {}
    for place, polymer in enumerate(polymers):
        if polymer:
            places.setdefault(polymer, place)
    return places, fmean([polymer is not None for polymer in polymers] or [0])


def generation_metrics(polymers: Sequence[Polymer], known: TrainingIndex) -> dict[str, float | None]:
    """For distinct polymers. Internal diversity is one less their mean similarity, on an even sample of 1,000."""
    scaffolds = {polymer.scaffold_key for polymer in polymers}
    prints = fingerprints(polymers[:: len(polymers) // _DIVERSITY_SAMPLE + 1])
    pairs = len(prints) * (len(prints) - 1) / 2
    alike = sum(sum(similarities(fingerprint, prints[:place])) for place, fingerprint in enumerate(prints))
    return {
        "unique_molecules": len(polymers),
        "unique_scaffolds": len(scaffolds),
        "novel_molecules": sum(not known.has_polymer(polymer.key) for polymer in polymers),
        "novel_scaffolds": sum(not known.has_scaffold(key) for key in scaffolds),
        "internal_diversity": 1 - alike / pairs if pairs else None,
    }


def optimisation_metrics(
    polymers: Sequence[Polymer], scores: Sequence[float], budget: int | None = None
) -> dict[str, float | None]:
    """For distinct polymers in the order in which they were scored.

    An area is the mean of a top-k curve over `budget` calls. A search that stopped early keeps its last value.
    """
    if not scores:
        return dict.fromkeys(("max_score", "top100_mean", "top100_sa", "auc_top10", "auc_top100"))
    top = heapq.nlargest(100, range(len(scores)), key=scores.__getitem__)
    calls = budget or len(scores)
    curves = {k: top_k_curve(scores[:calls], k) for k in (10, 100)}
    return {
        "max_score": scores[top[0]],
        "top100_mean": fmean(scores[place] for place in top),
        "top100_sa": fmean(_cached_sa(polymers[place]) for place in top),
        **{f"auc_top{k}": (sum(curve) + curve[-1] * (calls - len(curve))) / calls for k, curve in curves.items()},
    }


def top_k_curve(scores: Iterable[float], k: int) -> list[float]:
    """After each call, the mean of the best k so far, or of all if there are fewer."""
    best: list[float] = []
    curve, total = [], 0.0
    for score in scores:
        total += score
        heapq.heappush(best, score)
        if len(best) > k:
            total -= heapq.heappop(best)
        curve.append(total / len(best))
    return curve
