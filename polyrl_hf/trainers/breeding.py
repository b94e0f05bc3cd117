"""New polymers from the best so far: choose parents, edit them, and keep the most promising children."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import islice
from random import Random
from typing import Any

import numpy as np
import torch

from polyrl_hf.chem import Polymer, blocks, try_polymer
from polyrl_hf.chem.blocks import Blocks
from polyrl_hf.chem.edits import crossover, mutate
from polyrl_hf.chem.similarity import fingerprints, leaders
from polyrl_hf.data.named import BUILT_IN
from polyrl_hf.data.tables import read_table
from polyrl_hf.errors import InvalidPolymerError
from polyrl_hf.runs.ledger import Candidate, Ledger
from polyrl_hf.trainers import surrogate

_SURROGATE_BEST, _SURROGATE_RECENT = 400, 400
_PARENTS = 1000
_TRIES = 3  # proposals to look at for each child, since checking constraints takes time


@cache
def known_polymers() -> list[Polymer]:
    """The built-in table's structures. Its measurements play no part."""
    return list(dict.fromkeys(Polymer(row.text) for row in read_table(BUILT_IN)))


def varied_known_polymers(count: int, admits: Callable[[Polymer], bool], rng: Random) -> list[Polymer]:
    """Unlike ones, and up to a third of them ladders, which are few and alike."""
    chosen: list[Polymer] = []
    for is_ladder, total, threshold in ((True, count // 3, 0.8), (False, count, 0.4)):
        kind = [polymer for polymer in known_polymers() if polymer.is_ladder == is_ladder]
        rng.shuffle(kind)
        unlike = (kind[place] for place in leaders(fingerprints(kind), threshold=threshold))
        chosen += islice(filter(admits, unlike), total - len(chosen))
    return chosen


class Breeder:
    """Half of the children go for the highest reward. The rest must be unlike every polymer that beats them."""

    def __init__(self, args: Any, admits: Callable[[Polymer], bool]) -> None:
        self.args, self.admits = args, admits
        self._counts: dict[str, Any] = {}

    def children(self, ledger: Ledger, rng: Random) -> list[Polymer]:
        ranked = ledger.ranked()
        if not ranked:
            return []
        pool = ranked[:_PARENTS]
        niches = self._niches(pool)
        texts = list(dict.fromkeys(self._proposals([pool, niches], ranked, rng)))
        proposals = {
            text: found for text in texts if text not in self._counts and (found := surrogate.counts(text)) is not None
        }
        if not proposals:
            return []
        texts, x = list(proposals), surrogate.matrix(list(proposals.values()))
        recent = [c for c in ledger.candidates[-_SURROGATE_RECENT:] if c.reward is not None]
        training = list({c.call: c for c in ranked[:_SURROGATE_BEST] + recent}.values())
        mean, std = surrogate.predict(self._matrix(training), _rewards(training), x)
        promise = mean + self.args.optimism * std

        present = (x > 0).float()
        crowding = surrogate.tanimoto(present, (self._matrix(niches) > 0).float()) * (_rewards(niches) >= mean[:, None])
        is_new = crowding.amax(1) < self.args.niche_similarity
        alike = surrogate.tanimoto(present, present)
        chosen: dict[str, Polymer] = {}
        untried = torch.ones(len(texts), dtype=torch.bool)
        explorers = round(self.args.offspring * self.args.exploration)
        for allowed, limit, wanted in (
            (is_new, self.args.niche_similarity, explorers),
            (untried.clone(), 0.95, self.args.offspring),
        ):
            best_first = (
                k for k in promise.argsort(descending=True, stable=True).tolist() if allowed[k] and untried[k]
            )
            for place in islice(best_first, _TRIES * (wanted - len(chosen))):
                untried[place] = False
                polymer = try_polymer(texts[place])[0]
                if polymer and polymer.key not in ledger.by_key and self.admits(polymer):
                    chosen.setdefault(polymer.key, polymer)
                    allowed &= alike[place] < limit
                    if len(chosen) == wanted:
                        break
        return list(chosen.values())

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

    def _proposals(self, pools: list[list[Candidate]], everyone: list[Candidate], rng: Random) -> Iterator[str]:
        def pick(pool: Sequence[Candidate]) -> Blocks:
            # The chance of rank r falls as 1 / (r + 5).
            return pool[int(5 * (1 + len(pool) / 5) ** rng.random()) - 5].polymer.blocks

        for _ in range(self.args.proposals):
            child = pick(rng.choice(pools))
            with suppress(InvalidPolymerError):
                for _ in range(rng.choice([1, 1, 2, 3])):
                    stranger = rng.choice([rng.choice(known_polymers()), rng.choice(everyone).polymer]).blocks
                    mate = stranger if rng.random() < 0.3 else pick(pools[1])
                    child = (crossover if rng.random() < 0.35 else mutate)(child, mate, rng) or child
                text = blocks.unlabel(blocks.spell(rng.choice(blocks.rotations(child))))
                if len(text) <= self.args.max_characters:
                    yield text


def _rewards(candidates: Sequence[Candidate]) -> torch.Tensor:
    return torch.tensor([candidate.reward for candidate in candidates])
