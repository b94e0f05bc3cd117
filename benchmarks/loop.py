"""Does learning between rounds pay? Three rounds of 8 against one of 24: `python benchmarks/loop.py FOLDER [NAME]`.

Both get the same evaluations and the same calls in all. The loop is told nothing about either hidden function.
"""

import sys
from pathlib import Path

from conductivity import score as conductivity

from polyrl_hf import load_predictor, loop

ROUNDS, BATCH, CALLS = 3, 8, 300


def another_laboratory(completions: list[str]) -> list[dict[str, float]]:
    """Permeabilities by a model that disagrees with the built-in one, as a laboratory would."""
    predicted = load_predictor("svr")(completions)
    return [{"CO2": 10**co2, "N2": 10**n2} for co2, n2 in zip(predicted["CO2"].mean, predicted["N2"].mean, strict=True)]


HIDDEN = {"laboratory": (another_laboratory, "score"), "conductivity": (conductivity, "value")}


def main(folder: str, *names: str) -> None:
    lines = []
    for function, column in (HIDDEN[name] for name in names or HIDDEN):
        for seed in range(3):
            for rounds in (ROUNDS, 1):
                share = ROUNDS // rounds
                place = Path(folder, f"{column}-{rounds}-{seed}")
                results = loop(
                    evaluator=function,
                    rounds=rounds,
                    batch_size=share * BATCH,
                    max_calls=share * CALLS,
                    seed=seed,
                    output_dir=place,
                )[column]
                best = f"best {results.max():.3f}, top 5 {results[:5].mean():.3f}, of {results.count()}"
                lines.append(f"{column}, seed {seed}, {rounds} rounds: {best}")
    print("\n".join(lines))


if __name__ == "__main__":
    main(*sys.argv[1:])
