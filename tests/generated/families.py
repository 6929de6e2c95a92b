"""The families of cases, and how many inputs of each the full sweep draws."""

import random

from . import activations, contours, expressions, gaps, kernels, laws, nested, printed, ridges, text

FAMILIES = {
    "activations": (activations.cases, 250),
    "kernels": (kernels.formulas, 160),
    "matrices": (kernels.matrices, 60),
    "networks": (kernels.networks, 30),
    "laws": (laws.laws, 330),
    "gaps": (gaps.gaps, 40),
    "nested": (nested.nested, 60),
    "spikes": (laws.spikes, 150),
    "law-forms": (printed.law_forms, 40),
    "spike-forms": (printed.spike_forms, 60),
    "contours": (contours.cases, 80),
    "ridges": (ridges.cases, 160),
    "expressions": (expressions.cases, 100),
    "text": (text.cases, 300),
}


def cases(family, seeds):
    """Each distinct case, with the seed that gives it."""
    seen = set()
    for seed in seeds:
        for case in FAMILIES[family][0](random.Random(f"{family} {seed}")):
            if case[:2] not in seen:
                seen.add(case[:2])
                yield seed, case
