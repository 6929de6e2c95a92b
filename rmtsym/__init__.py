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
    from rmtsym.gaussian.design import kernel_design as kernel_design
    from rmtsym.gaussian.kernels.criticality import critical_initialisation as critical_initialisation
    from rmtsym.gaussian.kernels.criticality import edge_of_chaos as edge_of_chaos
    from rmtsym.gaussian.kernels.criticality import self_normalising as self_normalising
    from rmtsym.gaussian.kernels.network import network as network
    from rmtsym.gaussian.linearisation.cited import cited_bound as cited_bound
    from rmtsym.gaussian.linearisation.equivalents import linear_equivalent as linear_equivalent
    from rmtsym.gaussian.linearisation.expansions import hermite_expansion as hermite_expansion
    from rmtsym.gaussian.linearisation.forms import linear_form as linear_form
    from rmtsym.gaussian.linearisation.forms import quadratic_form as quadratic_form
    from rmtsym.gaussian.linearisation.regimes import regime as regime
    from rmtsym.gaussian.linearisation.sphere import gegenbauer_expansion as gegenbauer_expansion
    from rmtsym.gaussian.linearisation.taylor import delta_method as delta_method
    from rmtsym.gaussian.linearisation.taylor import taylor as taylor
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
    "gaussian.kernels.criticality": ("critical_initialisation", "edge_of_chaos", "self_normalising"),
    "gaussian.kernels.network": ("network",),
    "gaussian.design": ("kernel_design",),
    "gaussian.linearisation.cited": ("cited_bound",),
    "gaussian.linearisation.equivalents": ("linear_equivalent",),
    "gaussian.linearisation.expansions": ("hermite_expansion",),
    "gaussian.linearisation.forms": ("linear_form", "quadratic_form"),
    "gaussian.linearisation.regimes": ("regime",),
    "gaussian.linearisation.sphere": ("gegenbauer_expansion",),
    "gaussian.linearisation.taylor": ("delta_method", "taylor"),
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
