"""Ridge regression on random features of fixed data (Liao 2019, Theorems 3.5 and 3.6)."""

import numpy as np
from _publish import check, figure, publish

import rmtsym as rs

j, p = np.arange(1, 351), 100
X, y = np.sqrt(2 / p) * np.sin(np.outer(j, np.arange(1, p + 1))), np.sign(np.sin(j))
model = rs.random_feature_ridge("relu", X[:200], y[:200], X[200:], y[200:])
example = model.subs(lam="1/10")

publish(
    "Ridge regression on random features",
    "The data are fixed, and only the N features are random. For a Lipschitz activation, bounded data and "
    "n, p and N of one order, the errors depend on the activation through its kernel alone (Louart, Liao and "
    "Couillet 2018; Liao 2019, Theorems 3.5 and 3.6). There the training error is a theorem, and the test "
    "error a conjecture.",
    "The training labels are Y, and the test labels Ŷ. The test error is a bias B plus a variance V.",
    rs.fragment(model, steps=True),
    "# An example",
    "Let p = 100. Entry i of sample j is √(2/p) sin(ij), and its label is the sign of sin j. The first 200 "
    "samples are for training, and the next 150 for testing.",
    figure(
        "ReLU features, with λ = 1/10. Points are trained models, with two standard errors.",
        example,
        features=np.geomspace(20, 2000, 100),
        report=check(example, features=[20, 30, 45]),
    ),
    figure(
        "With λ = 10⁻⁵, the predicted test error peaks where the features just interpolate the data.",
        model.subs(lam=1e-5),
        features=np.geomspace(20, 2000, 300),
    ),
)
