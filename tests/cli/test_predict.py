import json
import shlex

import numpy as np
import pytest
import scipy.io

import rmtsym as rs
from rmtsym.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    classes = rs.mixture([np.full(30, -0.25), np.full(30, 0.25)], [1, 1], [40, 40])
    (X, y), (X_test, y_test) = classes.sample(), classes.sample(seed=1)
    np.savez("train.npz", X=X, y=y)
    np.savez("test.npz", X=X_test, y=y_test)
    scipy.io.savemat("train.mat", {"X": X, "y": y})
    rows = [
        [*(f"x{k}" for k in range(30)), "label"],
        *([*map(repr, x), "ab"[k]] for x, k in zip(X.tolist(), y, strict=True)),
    ]
    text = "My data\n\n" + "\n".join(";".join(row).replace(".", ",") for row in rows)
    (tmp_path / "train.csv").write_text(text, encoding="utf-8-sig")

    def call(line):
        return main(["predict", *shlex.split(line)]), "".join(capsys.readouterr())

    return call


def values(run, line):
    status, printed = run(f"{line} --json --no-check")
    assert status == 0, printed
    return json.loads(printed)


def test_every_format_gives_the_prediction_of_the_python_call(run) -> None:
    data = np.load("train.npz")
    expected = float(rs.lssvm("exp(-t/2)", rs.fit_mixture(data["X"], data["y"])).test_error)
    for name in ("train.npz", "train.mat", "train.csv"):
        found = values(run, f"lssvm exp(-t/2) --data {name}")["results"]["test_error"]["value"]
        assert found == pytest.approx(expected, 1e-12)


def test_test_data_put_the_trained_error_beside_the_predicted(run) -> None:
    status, printed = run("lssvm exp(-t/2) --data train.npz --test-data test.npz --lam 1 --no-check")
    assert status == 0
    assert "of the 80 test samples" in printed


def test_test_data_are_matched_to_the_training_data_by_their_headers(run, tmp_path) -> None:
    lines = (tmp_path / "train.csv").read_text("utf-8-sig").splitlines()
    (tmp_path / "turned.csv").write_text("\n".join(";".join(x.split(";")[::-1]) for x in lines))
    line = "random-features relu --data train.csv --standardise --features 50 --lam 1 --test-data"
    straight, turned = (values(run, f"{line} {name}")["results"] for name in ("train.csv", "turned.csv"))
    assert turned["test_mse"]["value"] == pytest.approx(straight["test_mse"]["value"])


def test_a_list_is_swept_and_a_range_is_tuned(run) -> None:
    sweep = values(run, "ridge --c 2 --signal 5 --noise 1 --lam 0,0.1")["sweep"]
    assert sweep["risk"] == pytest.approx([3.5, 2.530679410 + 0.721571130])
    assert "at lam = 0.4" in run("ridge --c 2 --signal 5 --noise 1 --lam 0.01:10 --no-check")[1]


def test_a_checked_figure_is_written(run, tmp_path) -> None:
    status, printed = run("erm square --data train.npz --lam 0.1,10 --plot curve.png")
    assert (status, (tmp_path / "curve.png").exists()) == (0, True), printed


def test_activations_are_ranked(run) -> None:
    ranking = values(run, "rank cos erf --data train.csv --standardise --features 200")["ranking"]
    assert [row["activation"] for row in ranking] == ["erf", "cos"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("lssvm --data train.npz", "takes one function"),
        ("lssvm t --data train.csv --classes a", "one class only"),
        ("lssvm t --data train.csv --classes a,z", "no sample has the label z"),
        ("random-features relu", "needs samples"),
        ("ridge --data train.npz", "takes no --data"),
        ("erm square --data train.npz --test-data test.npz", "takes no --test-data"),
        ("lssvm t --means 0,1 1,0 --covariances 1 1 --standardise", "takes no --standardise"),
        ("ridge --covariances 1 2 3", "one or two entries"),
        ("ridge --set c=1 --set c=2", "both 1 and 2"),
        ("ridge --snr 2", "no parameter called snr"),
        ("erm logistic --data train.npz --lam 0", "separable"),
        ("neyman-pearson --means 0,1 1,0 --covariances 1,-1 1", "positive semidefinite"),
    ],
)
def test_bad_input_names_its_cause(run, line, cause) -> None:
    status, printed = run(line)
    assert status == 2
    assert cause in printed
