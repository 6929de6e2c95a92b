"""The errors of a linear classifier along its gradient flow (Liao 2019, Theorems 4.1 and 4.2)."""

from _publish import check, figure, publish

import rmtsym as rs

model = rs.gradient_flow()
example = model.subs(snr=4, c="1/2", init_variance="1/10", rate="1/100")

publish(
    "Gradient flow of a linear classifier",
    "The errors are contour integrals of the Marchenko-Pastur transform m. Each becomes a mean over a law "
    "whose equation follows from that of m (Liao 2019, Theorems 4.1 and 4.2).",
    "# The errors at every time",
    rs.fragment(rs.Table({key: model[key] for key in ("test_error", "train_error")}), steps=True),
    figure(
        "The errors for ‖μ‖² = 4, c = 1/2, σ² = 1/10 and α = 1/100. The test error is least at "
        f"t = {float(example.best_time):.1f}. Points are trained models, with two standard errors.",
        check(example, t=[3, 10, 30, 100, 300, 1000, 3000]),
    ),
    "# The end of training, and a bound",
    "Above c = 1 the part of the start that is orthogonal to the data never decays. No stopping time gives "
    "an error below the second formula.",
    rs.fragment(rs.Table({key: model[key] for key in ("final_test_error", "error_bound")})),
    "The first is checked on both sides of c = 1, and then the second.",
    check(model.final_test_error, c=[0.5, 2]),
    check(model.error_bound),
)
