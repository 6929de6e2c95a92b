"""A quick slice of the sweep, and the seeds at which the full one has found a fault."""

import pytest

from .families import cases
from .harness import Case, agree, run

SEEDS = {
    "activations": [1, 2, 3, 50],
    "kernels": [0, 1, 3, 8, 44, 65],
    "matrices": range(3),
    "networks": range(2),
    "laws": [0, 1, 2, 4],
    "gaps": [0, 1, 20004],
    "nested": range(2),
    "spikes": [0, 16, 41],
    "law-forms": [2, 6, 8],
    "spike-forms": [5, 12, 32, 72],
    "contours": range(1, 6),
    "ridges": [1, 2, 80, 102],
    "expressions": range(4),
    "text": range(10),
}


@pytest.mark.parametrize(
    ("family", "seed"), [(name, seed) for name, seeds in SEEDS.items() for seed in seeds]
)
def test_each_generated_case_is_right(family, seed):
    for _, case in cases(family, [seed]):
        assert run(case, seconds=20) == ("right", ""), case[:2]


def test_the_harness_tells_the_outcomes_apart():
    def forever():
        while True:
            pass

    checks = {"wrong": lambda: agree("x", 1 + 1e-8, 1), "crashed": lambda: 1 / 0, "too slow": forever}
    assert {name: run(Case("", "", f), 0.05)[0] for name, f in checks.items()} == {x: x for x in checks}
    assert run(Case("", "", lambda: agree("x", float("nan"), 1)), 1)[0] == "wrong"
