"""What a case is, and the five ways in which it can end."""

import signal
import traceback
import warnings
from collections.abc import Callable
from typing import NamedTuple

import rmtsym as rs

OUTCOMES = ("right", "refused", "wrong", "crashed", "too slow")
NO_REFERENCE = "no reference"


class Case(NamedTuple):
    """One input at one point. `check` may compare several quantities there."""

    input: str
    point: str
    check: Callable[[], None]


class Wrong(Exception):
    pass


class NoReference(Exception):
    """The reference did not converge, so the case is not counted."""


class TooSlow(BaseException):
    pass


def agree(name, found, right, relative=1e-9, absolute=0):
    if not (found == right or abs(found - right) <= relative * abs(right) + absolute + 1e-300):
        kind = complex if complex(right).imag else lambda x: complex(x).real
        raise Wrong(f"{name} is {found}, and should be {kind(right)}")


def _interrupt(*_):
    raise TooSlow


def run(case, seconds):
    """The outcome, and what was said. The limit is on processor time, so a busy machine does not move it."""
    before = signal.signal(signal.SIGVTALRM, _interrupt)
    try:
        with warnings.catch_warnings(action="error"):
            signal.setitimer(signal.ITIMER_VIRTUAL, seconds, 1)
            try:
                case.check()
            finally:
                signal.setitimer(signal.ITIMER_VIRTUAL, 0)
    except rs.RmtsymError as error:
        return "refused", str(error)
    except Wrong as error:
        return "wrong", str(error)
    except NoReference:
        return NO_REFERENCE, ""
    except (TooSlow, Exception) as error:
        frames = [x for x in traceback.extract_tb(error.__traceback__) if "site-packages" not in x.filename]
        place = " < ".join(f"{x.name}:{x.lineno}" for x in frames[:-9:-1])
        return "too slow" if isinstance(error, TooSlow) else "crashed", f"{error!r:.200} in {place}"
    finally:
        signal.signal(signal.SIGVTALRM, before)
    return "right", ""
