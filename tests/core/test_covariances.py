"""One rule for rounded covariances, wherever they are given."""

import numpy as np
import pytest

import rmtsym as rs
from rmtsym.cli import main

X = np.random.default_rng(0).normal(size=(10, 24))
EXACT = X.T @ X / 10  # of rank 10
SKEW = 1 + 1e-6 * np.triu(np.ones((24, 24)), 1)
ROUNDED = {
    "float32": EXACT.astype("f4"),
    "asymmetric": EXACT * SKEW,
    "six digits": np.vectorize(lambda x: float(f"{x:.6g}"))(EXACT),
}
TRACE = "X = gaussian(p, n, covariance=C); tr(X X'/n)/p"
# Each gives the trace of C.
READERS = {
    "law": lambda C: len(C) * float(rs.sample_covariance(C, 0.5).moment(1)),
    "mixture law": lambda C: len(C) * float(rs.covariance_mixture([C, C], 0.5).moment(1)),
    "equivalent": lambda C: len(C) * rs.equivalent(TRACE)(C=C, n=50),
    "scaled": lambda C: len(C) * rs.equivalent(TRACE.replace("=C", "=2 C"))(C=C, n=50) / 2,
    "classes": lambda C: np.trace(rs.mixture([0, 0], [C, C], [5, 5]).covariances[0]),
    "form": lambda C: float(rs.quadratic_form(covariance=C).mean),
}


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize("kind", ROUNDED)
def test_a_rounded_singular_covariance_is_accepted(kind, reader):
    assert READERS[reader](ROUNDED[kind]) == pytest.approx((X**2).sum() / 10, rel=1e-5)


@pytest.mark.parametrize("C", [*ROUNDED.values(), np.linalg.eigvalsh(EXACT.astype("f4"))])
def test_rounding_does_not_raise_the_rank(C):
    ((place, mass),) = rs.sample_covariance(C, 0.5).atoms()
    assert (place, float(mass)) == (0, pytest.approx(14 / 24))


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize(
    "C",
    [
        EXACT - 1e-3 * np.eye(24),
        EXACT * SKEW**1000,
        np.array([[1e8, 0, 0], [0, 1, 2], [0, 2, 1.0]]),  # The eigenvalue -1 is small only by its units.
    ],
)
def test_more_than_rounding_is_refused(C, reader):
    with pytest.raises(rs.RmtsymError, match=r"negative eigenvalue|symmetric"):
        READERS[reader](C)


@pytest.mark.parametrize("name", ["cov:X.csv", "C.npy"])
@pytest.mark.parametrize(
    ("command", "shown"),
    [
        # For C = [[2, 2], [2, 2]], the mean eigenvalue is 2. At c = lam = 1, kappa = 1 + 2 kappa/(4 + kappa).
        (["equivalent", TRACE, "--set", "n=9", "--set", "C={}"], ": 2."),
        (["law", "sample-covariance", "--c", "1", "--moments", "1", "--population", "{}"], "E[x] = 2"),
        (
            ["predict", "ridge", "--c=1", "--lam=1", "--signal=1", "--noise=1", "--covariances={}"],
            "κ = 1.56155",
        ),
    ],
)
def test_every_command_reads_data_and_rounded_files(command, shown, name, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "X.csv").write_text("a,b\n0.5,1.5\n2.5,3.5\n")
    np.save("C.npy", [[2, 2 + 2e-6], [2 - 2e-6, 2]])
    assert main([*(x.format(name) for x in command), "--no-check"]) == 0
    assert shown in capsys.readouterr().out
