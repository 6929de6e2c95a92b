"""What papers and libraries write, and what looks like it but has two meanings."""

import numpy as np
import pytest
import scipy.sparse
import sympy as sp

import rmtsym as rs
from rmtsym.core.parsing import read_function

POINTS = [-2, -1, -0.5, 0, 0.5, 1, 2]


def doubled(x):
    x *= 2
    return x


def copied(x):
    y = x.copy()
    y *= 2
    return y + x


def aliased(x):
    y = x
    y *= 2
    return y + x


def through_a_helper(x):
    return doubled(x) + x


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (r"x\vee0", lambda x: max(x, 0)),
        (r"2x\wedge 1", lambda x: min(2 * x, 1)),
        ("(-1 ∨ x) ∧ 1", lambda x: min(max(x, -1), 1)),
        (r"1_{x>0\wedge x<1}", lambda x: 0 < x < 1),
        ("1_{[0,1]}(x)", lambda x: 0 <= x <= 1),
        (r"\chi_{(0,1]}(x+1)", lambda x: -1 < x <= 0),
        (r"\mathbb{1}_{[1,\infty)}(x)", lambda x: x >= 1),
        (r"x 1_{(-\infty,1)}(x)", lambda x: x * (x < 1)),
        ("nn.ReLU(True)", lambda x: max(x, 0)),
        ("ReLU(True)", lambda x: max(x, 0)),
        ("nn.LeakyReLU(0.5, True)", lambda x: max(x, x / 2)),
        (doubled, lambda x: 2 * x),
        (copied, lambda x: 3 * x),
        (lambda x: np.piecewise(x, [x < 0], [doubled, lambda y: y]), lambda x: min(x, 2 * x)),
    ],
)
def test_it_is_read_as_meant(source, expected):
    expr, t = read_function(source)
    assert [float(expr.subs(t, sp.Rational(x))) for x in POINTS] == [expected(x) for x in POINTS]


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (r"x\vee 0+1", "how far"),
        (r"x\vee 0\wedge 1", "how far"),
        (r"-x\wedge 1", "how far"),
        (r"dx\wedge dy", "differentials"),
        ("1_{[0,1]}", "needs its argument"),
        ("F.rrelu(x, 0.1, 0.3, True)", r"too many arguments \(.*\)\.\n"),
        ("tf.nn.leaky_relu", r"negative_slope=1/100.*TensorFlow's slope is 0\.2"),
        (aliased, r"3\*x on a number but 4\*x on a NumPy array"),
        (through_a_helper, r"3\*x on a number but 4\*x on a NumPy array"),
    ],
)
def test_it_is_refused_with_the_cause(source, cause):
    with pytest.raises(rs.RmtsymError, match=cause):
        read_function(source)


def test_a_sparse_matrix_is_named_as_one():
    with pytest.raises(rs.RmtsymError, match=r"X is a sparse matrix.*toarray"):
        rs.activation("relu").kernel_matrix(scipy.sparse.eye(3))
