"""New polymers from the best so far: choose parents, edit them, and keep the most promising children."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from itertools import chain, islice
from random import Random
from typing import Any

import numpy as np
import torch

from polyrl_hf.chem import Polymer, blocks, try_polymer
from polyrl_hf.chem.blocks import Blocks
from polyrl_hf.chem.edits import crossover, mutate
from polyrl_hf.chem.periodic import Array
from polyrl_hf.chem.similarity import fingerprints, leaders
from polyrl_hf.data.named import BUILT_IN
from polyrl_hf.data.tables import read_table
from polyrl_hf.errors import InvalidPolymerError
from polyrl_hf.parallel import batched, spread
from polyrl_hf.runs.ledger import Candidate, Ledger
from polyrl_hf.trainers import surrogate

_SURROGATE_BEST, _SURROGATE_RECENT = 400, 400
_PARENTS = 1000
_TRIES = 3  # proposals to look at for each child, since checking constraints takes time

Admitted = Callable[[Sequence[Polymer]], list[Polymer]]
Mating = tuple[Blocks, list[Blocks], int]  # a parent, a mate for each edit, and a seed


@cache
def known_polymers() -> list[Polymer]:
    """The built-in table's structures. Its measurements play no part."""
    return list(dict.fromkeys(Polymer(row.text) for row in read_table(BUILT_IN)))


def varied_known_polymers(count: int, admitted: Admitted, rng: Random) -> list[Polymer]:
    """Unlike ones, and up to a third of them ladders, which are few and alike."""
    chosen: list[Polymer] = []
    for is_ladder, total, threshold in ((True, count // 3, 0.8), (False, count, 0.4)):
        kind = [polymer for polymer in known_polymers() if polymer.is_ladder == is_ladder]
        rng.shuffle(kind)
        unlike = (kind[place] for place in leaders(fingerprints(kind), threshold=threshold))
        chosen += islice(chain.from_iterable(map(admitted, batched(unlike, 16))), total - len(chosen))
    return chosen


class Breeder:
    """Half of the children go for the highest reward. The rest must be unlike every polymer that beats them."""

    def __init__(self, args: Any, admitted: Admitted) -> None:
        self.args, self.admitted = args, admitted
        self._counts: dict[str, Any] = {}

    def children(self, ledger: Ledger, rng: Random) -> list[Polymer]:
        ranked = ledger.ranked()
        if not ranked:
            return []
        pool = ranked[:_PARENTS]
        niches = self._niches(pool)
        matings = [_mating([pool, niches], ranked, rng) for _ in range(self.args.proposals)]
        made = spread(partial(_propose, self.args.max_characters), matings)
        proposals = {text: found for text, found in made if found is not None and text not in self._counts}
        if not proposals:
            return []
        x = surrogate.matrix(list(proposals.values()))
        recent = [c for c in ledger.candidates[-_SURROGATE_RECENT:] if c.reward is not None]
        training = list({c.call: c for c in ranked[:_SURROGATE_BEST] + recent}.values())
        mean, std = surrogate.predict(self._matrix(training), _rewards(training), x)

        present = (x > 0).float()
        crowding = surrogate.tanimoto(present, (self._matrix(niches) > 0).float()) * (_rewards(niches) >= mean[:, None])
        is_new = (crowding.amax(1) < self.args.niche_similarity).numpy()
        order = (mean + self.args.optimism * std).argsort(descending=True, stable=True).tolist()
        return self._choose(list(proposals), order, is_new, surrogate.tanimoto(present, present).numpy(), ledger)

    def _choose(self, texts: list[str], order: list[int], is_new: Array, alike: Array, ledger: Ledger) -> list[Polymer]:
        """The first in this order that are new, admitted and unlike each other. They are checked a round at a time."""
        chosen: list[Polymer] = []
        untried = np.ones(len(texts), bool)
        explorers = round(self.args.offspring * self.args.exploration)
        stages = (is_new, self.args.niche_similarity, explorers), (np.ones_like(untried), 0.95, self.args.offspring)
        for allowed, limit, wanted in stages:
            tries, unlike = _TRIES * (wanted - len(chosen)), alike < limit
            while places := _unlike(order, allowed & untried, unlike, min(tries, wanted - len(chosen))):
                untried[places], tries = False, tries - len(places)
                parsed = zip(spread(try_polymer, [texts[place] for place in places]), places, strict=True)
                fresh = {p: place for (p, _), place in parsed if p and p.key not in ledger.by_key and p not in chosen}
                for polymer in self.admitted(list(fresh)):
                    chosen.append(polymer)
                    allowed &= unlike[fresh[polymer]]
        return chosen

    def _matrix(self, candidates: Sequence[Candidate]) -> torch.Tensor:
        for candidate in candidates:
            if candidate.psmiles not in self._counts:
                self._counts[candidate.psmiles] = surrogate.counts(candidate.psmiles)
        return surrogate.matrix([self._counts[candidate.psmiles] for candidate in candidates])

    def _niches(self, ranked: Sequence[Candidate]) -> list[Candidate]:
        """The best of each family."""
        present = (self._matrix(ranked) > 0).float()
        present = present[:, present.any(0)]
        alike = (surrogate.tanimoto(present, present) >= self.args.niche_similarity).numpy()
        covered, heads = np.zeros(len(ranked), bool), []
        for place, candidate in enumerate(ranked):
            if not covered[place]:
                heads.append(candidate)
                covered |= alike[place]
        return heads


def _mating(pools: list[list[Candidate]], everyone: list[Candidate], rng: Random) -> Mating:
    def pick(pool: Sequence[Candidate]) -> Polymer:
        # The chance of rank r falls as 1 / (r + 5).
        return pool[int(5 * (1 + len(pool) / 5) ** rng.random()) - 5].polymer

    def mate() -> Polymer:
        stranger = rng.choice([rng.choice(known_polymers()), rng.choice(everyone).polymer])
        return stranger if rng.random() < 0.3 else pick(pools[1])

    parent = pick(rng.choice(pools))
    return parent.blocks, [mate().blocks for _ in range(rng.choice([1, 1, 2, 3]))], rng.getrandbits(62)


def _propose(max_characters: int, mating: Mating) -> tuple[str, Array | None]:
    """A child's text, and its features for the surrogate, which are None if it is of no use."""
    child, mates, seed = mating
    rng = Random(seed)
    try:
        for mate in mates:
            child = (crossover if rng.random() < 0.35 else mutate)(child, mate, rng) or child
        text = blocks.unlabel(blocks.spell(rng.choice(blocks.rotations(child))))
    except InvalidPolymerError:
        return "", None
    return text, surrogate.counts(text) if len(text) <= max_characters else None


def _unlike(order: list[int], allowed: Array, unlike: Array, count: int) -> list[int]:
    places: list[int] = []
    for place in order:
        if len(places) < count and allowed[place] and unlike[place, places].all():
            places.append(place)
    return places


def _rewards(candidates: Sequence[Candidate]) -> torch.Tensor:
    return torch.tensor([candidate.reward for candidate in candidates])
