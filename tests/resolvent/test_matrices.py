import pickle

import numpy as np
import pytest
import sympy as sp

import rmtsym as rs

p, n = sp.symbols("p n", positive=True)
C, D, M = rs.symmetric_matrix("C", p), rs.symmetric_matrix("D", n), rs.matrix("M", p, n)
X = rs.gaussian_matrix("X", p, n, covariance=2 * C + sp.Identity(p), column_covariance=D, mean=M)
W = rs.wigner_matrix("W", p)


@pytest.mark.parametrize("x", [C, M, X, W, rs.vector("v", p), rs.gaussian_matrix("Z", p, n)], ids=str)
def test_symbols_survive_sympy(x):
    for copy in (x.func(*x.args), x.doit(), x.T.T, pickle.loads(pickle.dumps(x))):
        assert copy == x and type(copy) is type(x) and hash(copy) == hash(x)
    for small in (x.subs(p, 3), x.xreplace({p: sp.Integer(3)})):
        assert type(small) is type(x) and small.rows == 3


def test_a_gaussian_matrix_keeps_its_law():
    assert (X.covariance, X.column_covariance, X.mean_matrix) == (2 * C + sp.Identity(p), D, M)
    assert X.subs(p, 3).covariance.shape == (3, 3)
    Z = rs.gaussian_matrix("X", "p", "n")
    assert (Z.covariance, Z.column_covariance, Z.mean_matrix, Z.shape) == (None, None, None, (p, n))
    assert Z != X


def test_only_symmetric_matrices_are_their_own_transposes():
    A = rs.matrix("A", p, p)
    assert (C * W * A).T == A.T * W * C
    assert A.T != A


@pytest.mark.parametrize("size", [0, -2, 2.5, True, None, "2 p", "", sp.Rational(1, 2), -p, C])
def test_a_bad_dimension_is_refused(size):
    with pytest.raises(rs.RmtsymError, match="cannot have the dimension"):
        rs.matrix("A", size, 3)


@pytest.mark.parametrize(
    ("law", "message"),
    [
        ({"covariance": D}, "must have the shape"),
        ({"column_covariance": C}, "must have the shape"),
        ({"mean": M.T}, "must have the shape"),
        ({"covariance": rs.symmetric_matrix("C", sp.Symbol("p"))}, "assumptions"),
        ({"covariance": W * W}, "must be deterministic"),
        ({"covariance": np.eye(3)}, "must be a matrix expression"),
    ],
)
def test_a_bad_law_is_refused(law, message):
    with pytest.raises(rs.RmtsymError, match=message):
        rs.gaussian_matrix("X", p, n, **law)
