import copy
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pytest
import sympy as sp
from mpmath import mp

import rmtsym as rs
from rmtsym.core.result import Result
from rmtsym.core.steps import Step
from rmtsym.core.transcendental import precision
from rmtsym.reference.isolation import turn, waiting


@dataclass(frozen=True)
class Probe(Result):
    def method(self) -> Any:
        return mp.dps, np.geterr()["under"]

    @property
    def plain(self) -> Any:
        return mp.dps, np.geterr()["under"]

    @cached_property
    def cached(self) -> Any:
        return mp.dps, np.geterr()["under"]

    def refuse(self) -> None:
        mp.dps = 99
        raise rs.RmtsymError("refused")


def test_members_start_from_the_defaults_and_put_the_users_settings_back() -> None:
    x = Probe()
    with mp.workprec(11), np.errstate(all="raise"):
        assert x.method() == x.plain == x.cached == (15, "ignore")
        with pytest.raises(rs.RmtsymError):
            x.refuse()
        assert (mp.prec, np.geterr()["under"]) == (11, "raise")


def test_a_nested_call_keeps_the_working_precision() -> None:
    with precision(40):
        assert Probe().method()[0] == 40


def test_another_thread_runs_only_while_this_one_waits_and_sees_none_of_its_precision() -> None:
    with ThreadPoolExecutor(1) as pool, precision(40):
        other = pool.submit(Probe().method)
        with pytest.raises(TimeoutError):
            other.result(timeout=0.05)
        with waiting():
            assert other.result(timeout=30)[0] == 15
        assert mp.dps == 40


def test_a_cached_property_does_not_block_the_thread_that_has_the_turn() -> None:
    started, found = threading.Event(), []

    def holder() -> None:
        with turn():
            other.start()
            started.wait()
            other.join(0.05)
            found.append(Probe().cached)

    other = threading.Thread(target=lambda: (started.set(), Probe().cached), daemon=True)
    (first := threading.Thread(target=holder, daemon=True)).start()
    first.join(30)
    assert found == [(15, "ignore")]


def test_a_pickle_leaves_out_caches() -> None:
    x = Probe()
    assert x.cached and "cached" in vars(x)
    assert vars(pickle.loads(pickle.dumps(x))) == {}


@pytest.mark.parametrize("clone", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_unevaluated_forms_survive(clone: Any) -> None:
    x = sp.Symbol("x", positive=True)
    step = Step("rewrite", sp.Abs(x, evaluate=False), sp.Mul(2, x + 1, evaluate=False))
    assert clone(step).before.func is sp.Abs
    assert clone(step).after.args == (2, x + 1)


def test_a_users_own_high_precision_numbers_keep_their_digits() -> None:
    with mp.workdps(50):
        given = rs.activation("a*t").subs(a=mp.mpf(2) ** -60).a1.evalf(45, tau=1)
        computed = rs.activation(lambda t: t * mp.sqrt(2)).a1.evalf(45, tau=1)
        assert mp.almosteq(given * 2**60, 1, 1e-44)
        assert mp.almosteq(computed**2, 2, 1e-44)
