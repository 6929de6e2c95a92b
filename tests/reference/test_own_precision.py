import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import sympy as sp
from mpmath import MPContext, mp

import rmtsym as rs
from rmtsym.reference.own_precision import own_precision, users_precision

APART = MPContext()
APART.dps = 80


def elsewhere(work):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(work).result()


def test_another_thread_cannot_cut_the_digits():
    with mp.workdps(15), own_precision(), mp.workdps(50):
        elsewhere(lambda: setattr(mp, "dps", 3))
        found = [mp.one / 3, (mp.j / 3).imag, mp.pi / 3, mp.erf(1), mp.mpf("0.1"), sp.erf(1).evalf(50)]
        assert (mp.dps, users_precision()) == (50, 13)
    expected = [APART.one / 3, APART.one / 3, APART.pi / 3, APART.erf(1), APART.one / 10, APART.erf(1)]
    assert max(abs(x - y) for x, y in zip(expected, map(APART.mpf, found), strict=True)) < 1e-49


def test_other_threads_keep_the_users_precision():
    with mp.workdps(30):
        third = mp.one / 3
        with own_precision(), mp.workdps(5):
            assert elsewhere(lambda: (mp.dps, mp.one / 3)) == (30, third)
        assert (mp.dps, mp.one / 3) == (30, third)


def test_a_clone_has_its_own_precision():
    clone = mp.clone()
    clone.dps = 40
    assert (type(clone), mp.dps, str(clone.one / 3)) == (MPContext, 15, "0." + "3" * 40)


def test_the_users_trap_is_set_aside(monkeypatch):
    monkeypatch.setattr(mp, "trap_complex", True)
    with own_precision():
        assert mp.sqrt(-1) == 1j
    with pytest.raises(ValueError, match="negative"):
        mp.sqrt(-1)


def test_digits_are_right_while_another_thread_prints_an_expression():
    f, printed = rs.formula("exp(x) erfc(sqrt(x)) + log(1 + x)"), sp.erf(1) * sp.Symbol("x") + sp.erf(2)
    done, interval = threading.Event(), sys.getswitchinterval()

    def keep_printing():
        while not done.is_set():
            str(printed)

    with ThreadPoolExecutor(1) as pool:
        try:
            sys.setswitchinterval(1e-4)
            printing = pool.submit(keep_printing)
            found = {x: f.evalf(50, x=x) for x in range(1, 200)}
        finally:
            done.set()
            sys.setswitchinterval(interval)
    printing.result()
    for x, y in found.items():
        assert APART.almosteq(y, APART.exp(x) * APART.erfc(APART.sqrt(x)) + APART.log(1 + x), 1e-48)
