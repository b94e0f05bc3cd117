import numpy as np
import pytest
from helpers import PDMS, PIM1, PS
from hypothesis import given
from hypothesis import strategies as st

from polyrl_hf import metrics


def load(name):
    import evaluate

    return evaluate.load(metrics.module_path(name), keep_in_memory=True)


def test_generation_by_hand():
    result = load("polymer_generation").compute(predictions=["*CC*", "*C*", "*CC(*)C", "CC", PS], known=["*CCCC*"])
    assert 0.5 < result.pop("internal_diversity") < 1
    assert result == {
        "validity": 0.8,
        "unique_molecules": 3,
        "unique_scaffolds": 2,
        "novel_molecules": 2,
        "novel_scaffolds": 1,
    }


def test_optimisation_by_hand():
    result = load("polymer_optimisation").compute(predictions=[PS, "CC", PS, PDMS], scores=[1, 9, 9, 2], budget=4)
    assert (result["max_score"], result["top100_mean"], result["auc_top10"]) == (2, 1.5, (1 + 1.5 * 3) / 4)


def test_front_by_hand():
    twin = PIM1.replace("CC2(C)C", "CC2(C)CC")
    result = load("membrane_front").compute(
        predictions=[PS, PIM1, twin, PDMS], log10_fast=[1, 4, 4, 3], log10_slow=[-2, 2, 2, 2]
    )
    assert result == {"above_bound": 3, "families_above_bound": 2, "hypervolume": 4 * 2 + 1 * 1}


@given(
    st.integers(1, 3).flatmap(lambda axes: st.lists(st.tuples(*[st.integers(0, 4)] * axes), min_size=1, max_size=25))
)
def test_pareto_ranks_match_peeling_off_fronts(points):
    left, expected, rank = set(points), {}, 0
    while left:
        rank += 1
        front = {p for p in left if not any(q != p and min(np.subtract(q, p)) >= 0 for q in left)}
        expected |= dict.fromkeys(front, rank)
        left -= front
    assert metrics.pareto_ranks(points).tolist() == [expected[point] for point in points]


@given(st.lists(st.tuples(st.integers(-2, 6), st.integers(-2, 6)), min_size=1, max_size=8))
def test_hypervolume_counts_squares(points):
    squares = {(i, j) for x, y in points for i in range(x) for j in range(y)}
    assert metrics.hypervolume(*zip(*points, strict=True)) == pytest.approx(len(squares))
