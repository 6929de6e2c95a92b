"""The errors of a linear classifier along its gradient flow (Liao 2019, Theorems 4.1 and 4.2)."""

from _publish import WithoutSteps, publish

import rmtsym as rs

model = rs.gradient_flow()

publish(
    "Gradient flow of a linear classifier",
    "The errors are contour integrals of the Marchenko-Pastur transform m. Each becomes a mean over a law "
    "whose equation follows from that of m.",
    "# The errors at every time",
    model.train_error,
    WithoutSteps(model.test_error),
    "# The end of training",
    "Above c = 1 the part of the start that is orthogonal to the data never decays.",
    model.final_test_error,
    "# A bound",
    WithoutSteps(model.error_bound),
)
