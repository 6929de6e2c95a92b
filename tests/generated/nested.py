"""Laws that are built from laws that are built from others, against their moments as exact power series."""

from functools import partial

import numpy as np

from . import spectra
from .harness import Case, agree
from .laws import built


def _call(rng, depth, is_positive):
    if not depth:
        return (spectra.positive if is_positive else spectra.simple)(rng).call
    inner, other = (partial(_call, rng, k) for k in (depth - 1, rng.randrange(depth)))
    return rng.choice(
        [
            lambda: f"free_add({inner(is_positive)}, {other(is_positive)})",
            lambda: f"free_multiply({inner(is_positive)}, {other(True)})",
            lambda: f"free_multiply({other(is_positive)}, {inner(True)})",
            lambda: f"sample_covariance({inner(True)}, {rng.choice([0.05, 0.3, 2])})",
        ]
    )()


def check_moments(call):
    """The midpoint rule in an angle, on each interval. A wrong branch or a lost interval would move them."""
    law = built(call)
    found, doubt = np.zeros(4), np.zeros(4)
    for at, mass in law.atoms():
        found += mass * at ** np.arange(4)
    for lo, hi in law.support():
        # The angle is itself mapped, so that its nodes crowd towards an edge with any power.
        u = np.pi * (np.arange(1215) + 0.5) / 1215
        angle = u - np.sin(2 * u) / 2
        x = lo + (hi - lo) * np.sin(angle / 2) ** 2
        weights = (
            np.nan_to_num(law.pdf(x), posinf=0) * (hi - lo) * np.sin(angle) * np.sin(u) ** 2 * np.pi / 1215
        )
        terms = weights * x ** np.arange(4)[:, None]
        found += terms.sum(axis=1)
        doubt += sum(np.abs(terms.sum(axis=1) - k * terms[:, k // 2 :: k].sum(axis=1)) for k in (3, 9))
    scale = np.abs([*np.ravel(law.support()), *(x for x, _ in law.atoms())]).max()
    for k in range(4):
        agree(f"moment {k}", found[k], float(law.moment(k)), 0, 1e-7 * scale**k + 3 * doubt[k])


def nested(rng):
    call = _call(rng, 2, False)
    yield Case(call, "its moments", partial(check_moments, call))
