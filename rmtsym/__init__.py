"""A derivation assistant for random matrix theory in machine learning.

Public names load on first use, so that the command line starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rmtsym.core.errors import RmtsymError as RmtsymError
    from rmtsym.core.formula import Formula as Formula
    from rmtsym.core.formula import formula as formula
    from rmtsym.core.table import Table as Table
    from rmtsym.core.verification.report import Report as Report
    from rmtsym.gaussian.activation import Activation as Activation
    from rmtsym.gaussian.activation import activation as activation
    from rmtsym.gaussian.activation import table as table
    from rmtsym.gaussian.derive import expect as expect
    from rmtsym.plotting import plot as plot
    from rmtsym.report.document import document as document

__version__ = "0.1.0"

_PUBLIC = {
    "core.errors": ("RmtsymError",),
    "core.formula": ("Formula", "formula"),
    "core.table": ("Table",),
    "core.verification.report": ("Report",),
    "gaussian.activation": ("Activation", "activation", "table"),
    "gaussian.derive": ("expect",),
    "report.document": ("document",),
    "plotting": ("plot",),
}
_MODULES = {name: module for module, names in _PUBLIC.items() for name in names}
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'rmtsym' has no attribute {name!r}")
    return getattr(import_module(f"rmtsym.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
