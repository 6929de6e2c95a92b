"""Additive spikes, and information plus noise (Benaych-Georges and Nadakuditi 2011, 2012)."""

from _publish import check, figure, publish, stated

import rmtsym as rs

noise = rs.marchenko_pastur()
wigner = rs.spike(rs.semicircle(), "additive")


def outlier(law, kind, *more):
    spike = rs.spike(law, kind)
    return stated(rs.Table({key: spike[key] for key in ("threshold", "location", "alignment", *more)}))


publish(
    "Other spikes",
    "Add ℓuuᵀ to a matrix M whose law has the transform m, where u is a unit vector independent of M. "
    "An outlier ρ solves 1 + ℓm(ρ) = 0, and its alignment with u is 1/(ℓ²m′(ρ)). With no such root, the top "
    "eigenvalue stays at the edge (Benaych-Georges and Nadakuditi 2011). The cases with ℓ < 0 concern "
    "the lowest eigenvalue. Let X be a p × n matrix of "
    "independent entries, with mean 0, variance 1 and a finite fourth moment.",
    "# A Wigner matrix",
    wigner.location,
    stated(wigner.alignment),
    figure("The outlier of a spiked Wigner matrix, and its alignment.", wigner, report=check(wigner)),
    "# A sample covariance",
    "Here M = XXᵀ/n.",
    outlier(noise, "additive"),
    "# A Gram matrix",
    "Here M = XᵀX/n. It has the same non-zero eigenvalues, but another share of zeros.",
    outlier(noise.companion(), "additive"),
    "# Information plus noise",
    "Now add √(nℓ) uvᵀ to X itself. The outlier, and the alignment with u, are those of a spiked covariance. "
    "The right singular vector has an alignment of its own with the unit vector v (Benaych-Georges and "
    "Nadakuditi 2012).",
    outlier(noise, "information-plus-noise", "right_alignment"),
)
