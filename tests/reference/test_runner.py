import io
import os
import pty
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest.mock import Mock

import numpy as np
import pytest
import sympy as sp
from joblib import parallel_config
from threadpoolctl import threadpool_info, threadpool_limits

import rmtsym as rs
from rmtsym.core.verification.definition import _sampled_node
from rmtsym.core.verification.means import _sample
from rmtsym.gaussian.linearisation.checks import cached_sample
from rmtsym.laws.checks import spectra
from rmtsym.laws.spike_simulation import simulate
from rmtsym.reference import progress
from rmtsym.reference.isolation import turn
from rmtsym.reference.runner import repeat, run
from rmtsym.reference.simulation import normal_draws
from rmtsym.reference.vectors import _logistic


def uniform(rng: np.random.Generator) -> float:
    return float(rng.random())


def nested(rng: np.random.Generator) -> float:
    return sum(repeat(uniform, 7, int(rng.integers(2**32))))


def settings(_: Any) -> tuple[Any, ...]:
    return np.geterr()["divide"], {x["num_threads"] for x in threadpool_info() if x["user_api"] == "blas"}


def refuse(_: Any) -> None:
    raise rs.RmtsymError("no such matrix")


def test_trial_k_draws_from_child_k_of_the_seed() -> None:
    expected = [np.random.default_rng(x).random() for x in np.random.SeedSequence([3, 1]).spawn(4)]
    assert repeat(uniform, 4, [3, 1]) == expected
    assert run([uniform, lambda rng: -uniform(rng)], [3, 1]) == [expected[0], -expected[1]]
    assert repeat(uniform, 0, 0) == []


def test_threads_give_the_same_draws_even_if_trials_call_the_package() -> None:
    def trial(rng: np.random.Generator) -> Any:
        return nested(rng), rs.formula("exp(x)").evalf(40, x=uniform(rng))

    serial = repeat(trial, 8, 0)
    with parallel_config("threading", n_jobs=3):
        assert repeat(trial, 8, 0) == serial
        with pytest.raises(rs.RmtsymError, match="no such matrix"):
            repeat(refuse, 8, 0)


def test_trials_get_the_callers_error_settings_and_one_blas_thread() -> None:
    with parallel_config("threading", n_jobs=2), turn(), np.errstate(divide="raise"):
        assert repeat(settings, 3, 0) == [("raise", {1})] * 3


def test_overlapping_runs_restore_the_blas_threads() -> None:
    def overlapping(seed: int) -> Any:
        with parallel_config("threading", n_jobs=2):
            return repeat(lambda rng: time.sleep(uniform(rng) / 200), 4, seed)

    with threadpool_limits(2), ThreadPoolExecutor(4) as pool:
        before = settings(None)
        list(pool.map(overlapping, range(12)))
        assert settings(None) == before


def test_a_quick_check_imports_neither_joblib_nor_rich() -> None:
    code = (
        "import sys, rmtsym; assert rmtsym.activation('relu').d1.verify().status == 'passed'; "
        "print(sorted({'joblib', 'rich'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True, timeout=60) == "[]\n"


class Stream(io.StringIO):
    is_terminal = True

    def isatty(self) -> bool:
        return self.is_terminal


def drawn(monkeypatch: pytest.MonkeyPatch, seconds: float, is_terminal: bool = True) -> str:
    """What two batches of five trials write to stderr in one call, if each trial lasts so long."""
    clock, stream = [0.0], Stream()
    stream.is_terminal = is_terminal
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(progress, "monotonic", lambda: clock[0])
    monkeypatch.setattr(sys, "stderr", stream)

    def trial(rng: np.random.Generator) -> None:
        clock[0] += seconds
        nested(rng)

    with turn():
        repeat(trial, 5, 0)
        repeat(trial, 5, 1)
    return stream.getvalue()


def test_one_bar_counts_the_batches_of_a_long_call_and_is_erased(monkeypatch: pytest.MonkeyPatch) -> None:
    *lines, blank, rest = drawn(monkeypatch, 0.6).split("\r")
    counts = [line.split()[-4] for line in lines if "trials" in line]
    assert counts == ["4/5", "5/5", "6", "7", "8", "9", "10"]  # No total ever grows.
    assert blank.isspace() and not rest


def test_no_bar_is_drawn_for_a_short_call_or_into_a_file(monkeypatch: pytest.MonkeyPatch) -> None:
    assert drawn(monkeypatch, 0.1) == ""
    monkeypatch.setenv("FORCE_COLOR", "1")
    assert drawn(monkeypatch, 10, is_terminal=False) == ""


def test_a_notebook_gets_one_output_that_ends_empty(monkeypatch: pytest.MonkeyPatch) -> None:
    shell = type("ZMQInteractiveShell", (SimpleNamespace,), {})()
    monkeypatch.setattr("builtins.get_ipython", lambda: shell, raising=False)
    monkeypatch.setattr("IPython.display.display", display := Mock())
    assert drawn(monkeypatch, 0.3, is_terminal=False) == ""
    updates = [call.args[0]["text/plain"] for call in display.return_value.update.call_args_list]
    assert (display.call_count, updates[-2:]) == (1, ["10 trials, 3 s", ""])


# The check is made longer, so that it is still running when its bar appears.
LONG_COMMAND = """
import sys, joblib
from rmtsym.cli import main
from rmtsym.laws import checks
from rmtsym.reference import progress
checks._MATRICES, progress.DELAY = (10_000, 4), 0.5
with joblib.parallel_config(n_jobs=int(sys.argv[1])):
    sys.exit(main(sys.argv[2:]))
"""


@pytest.mark.parametrize("workers", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_ctrl_c_stops_a_command_at_once_and_leaves_the_files(workers: int, tmp_path: Path) -> None:
    (tmp_path / "law.tex").write_text("earlier")
    ours, theirs = pty.openpty()
    arguments = [str(workers), "law", "mp", "--c", "2", "-o", "law.tex", "--plot", "law.png"]
    with (
        open(ours, "rb", buffering=0) as terminal,
        subprocess.Popen(
            [sys.executable, "-c", LONG_COMMAND, *arguments],
            cwd=tmp_path,
            env=os.environ | {"TERM": "xterm"},
            stderr=theirs,
            start_new_session=True,
            preexec_fn=partial(signal.signal, signal.SIGINT, signal.SIG_DFL),
        ) as command,
    ):
        os.close(theirs)
        shown = b""
        try:
            while b"trials" not in shown:
                shown += terminal.read(4096)
            os.killpg(command.pid, signal.SIGINT)  # as a terminal does, to the workers too
            assert command.wait(timeout=10) == 130
        finally:
            command.kill()
        with suppress(OSError):  # which ends the output, once no worker is left
            while more := terminal.read(4096):
                shown += more
    assert b"Traceback" not in shown and b"Warning" not in shown, shown.decode()
    assert {x.name: x.read_text() for x in tmp_path.iterdir()} == {"law.tex": "earlier"}


@cache
def results() -> list[Any]:
    """One for each kind of check."""
    p, n, lam = sp.symbols("p n lam", positive=True)
    C = rs.symmetric_matrix("C", p)
    X, x = rs.gaussian_matrix("X", p, n, covariance=C), rs.gaussian_matrix("x", p, 1)
    return [
        rs.activation("relu").d1,
        rs.spike(rs.marchenko_pastur(c=0.5), "multiplicative").location.subs(ell=3),
        rs.marchenko_pastur(c=0.5),
        rs.equivalent(sp.Trace((X * X.T / n + lam * sp.Identity(p)).inverse()) / p),
        rs.proof(x.T * C * x / p).trace_lemma(),
        rs.taylor("exp", "x.x").bias,
        rs.quadratic_form(np.diag([3, 1, -2])).chernoff,
        rs.cited_bound("hoeffding", sigma=1),
    ]


def reports() -> list[Any]:
    """From draws made afresh."""
    for draws in (spectra, simulate, normal_draws, cached_sample, _logistic, _sample, _sampled_node):
        draws.cache_clear()
    found = [result.verify(seed=5) for result in results()]
    assert [report.status for report in found] == ["passed"] * len(found)
    return [report.comparisons for report in found]


def process(_: Any) -> int:
    time.sleep(0.05)
    return os.getpid()


@pytest.fixture(scope="module")
def serial() -> list[Any]:
    return reports()


@pytest.mark.slow
def test_two_processes_give_the_report_of_one(serial: list[Any]) -> None:
    with parallel_config(n_jobs=2):
        assert os.getpid() not in repeat(process, 4, 0)
        assert reports() == serial


@pytest.mark.slow
def test_a_dask_cluster_gives_the_report_of_one_process(serial: list[Any]) -> None:
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 2, "threads_per_worker": 2, "host": "127.0.0.1", "dashboard_address": None}
    with (
        distributed.LocalCluster(**options, scheduler_kwargs={"dashboard_address": "127.0.0.1:0"}) as cluster,
        distributed.Client(cluster),
    ):
        inner = repeat(nested, 6, 0)
        with parallel_config(backend="dask"):
            assert os.getpid() not in repeat(process, 4, 0)
            assert repeat(nested, 6, 0) == inner
            assert reports() == serial
            with pytest.raises(rs.RmtsymError, match="no such matrix"):
                repeat(refuse, 4, 0)
