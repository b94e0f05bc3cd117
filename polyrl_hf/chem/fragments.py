"""Morgan fragments of the endless chain. Their numbers are our own, so saved predictors outlast RDKit's releases."""

from dataclasses import dataclass

import numpy as np

from polyrl_hf.chem.periodic import Array, Chains

RADIUS = 3


@dataclass(frozen=True)
class Fragments:
    """One entry for each polymer and fragment that it holds, sorted by polymer."""

    owner: Array
    number: Array
    radius: Array
    share: Array  # occurrences per heavy atom

    def matrix(self, vocabulary: Array) -> Array:
        """Shares with shape (polymers, vocabulary), for a sorted vocabulary."""
        place, known = self.lookup(vocabulary)
        shares = np.zeros((self.owner[-1] + 1, len(vocabulary)), np.float32)
        shares[self.owner[known], place[known]] = self.share[known]
        return shares

    def lookup(self, vocabulary: Array) -> tuple[Array, Array]:
        """Each entry's place in a sorted vocabulary, and whether it is there at all."""
        place = vocabulary.searchsorted(self.number).clip(max=len(vocabulary) - 1)
        return place, vocabulary[place] == self.number


def environments(chains: Chains, radius: int = RADIUS) -> Array:
    """The fragment around each atom, with shape (radius + 1, atoms)."""
    degree = chains.around(np.ones(len(chains.source))).astype(np.int64)
    kind = (
        chains.element
        + (degree << 8)
        + (chains.hydrogens << 12)
        + (chains.charge + 8 << 16)
        + (chains.rings.clip(max=1) << 24)
    )
    layers = [_mix(kind.astype(np.uint64))]
    order = chains.order.astype(np.uint64)
    for _ in range(radius):
        gathered = layers[-1] * np.uint64(3)
        np.add.at(gathered, chains.source, _mix(layers[-1][chains.target] + order))
        layers.append(_mix(gathered))
    return np.stack(layers)


def fragments(chains: Chains) -> Fragments:
    numbers = environments(chains)
    owners = np.tile(chains.owner, len(numbers))
    # The owner in the high bits sorts by polymer. What is left of the number still tells its fragments apart.
    keys = (owners.astype(np.uint64) << np.uint64(44)) | (numbers.ravel() >> np.uint64(20))
    _, first, counts = np.unique(keys, return_index=True, return_counts=True)
    return Fragments(
        owners[first], numbers.ravel()[first], first // len(chains.owner), counts / chains.sizes[owners[first]]
    )


def _mix(values: Array) -> Array:
    """The SplitMix64 finaliser."""
    values = (values ^ (values >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ (values >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return values ^ (values >> np.uint64(31))
