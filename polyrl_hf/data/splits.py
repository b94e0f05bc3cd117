"""Validation folds over distinct polymers."""

from collections.abc import Sequence

import numpy as np

from polyrl_hf.chem import Polymer
from polyrl_hf.chem.periodic import Array
from polyrl_hf.chem.similarity import fingerprints, leaders, similarities

_CLUSTER_SIMILARITY = 0.4


def identity_folds(polymers: Sequence[Polymer], count: int, seed: int) -> Array:
    """Each polymer's fold, at random."""
    return np.random.default_rng(seed).permutation(len(polymers)) % count


def cluster_folds(polymers: Sequence[Polymer], count: int, seed: int) -> Array:
    """Each polymer's fold, with similar polymers kept together, so that a fold is new chemistry to the others."""
    prints = fingerprints(polymers)
    shuffled = [prints[place] for place in np.random.default_rng(seed).permutation(len(prints))]
    # A table of close relatives needs finer clusters, or one fold would hold nearly all of it.
    for threshold in np.linspace(_CLUSTER_SIMILARITY, 1, 7):
        centres = [shuffled[place] for place in leaders(shuffled, threshold=threshold)]
        clusters = np.array([np.argmax(similarities(fingerprint, centres)) for fingerprint in prints])
        sizes = np.bincount(clusters)
        if sizes.max() <= len(prints) / 3:
            break
    else:
        return identity_folds(polymers, count, seed)
    folds, filled = np.zeros(len(sizes), int), np.zeros(count)
    for cluster in np.argsort(-sizes, kind="stable"):
        folds[cluster] = filled.argmin()
        filled[folds[cluster]] += sizes[cluster]
    return folds[clusters]
