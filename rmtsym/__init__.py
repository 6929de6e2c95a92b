"""A derivation assistant for random matrix theory in machine learning.

Public names load on first use, so that the command line starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rmtsym.checking.claims import check as check
    from rmtsym.checking.claims import check_steps as check_steps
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
    from rmtsym.laws.catalogue import covariance_mixture as covariance_mixture
    from rmtsym.laws.catalogue import discrete as discrete
    from rmtsym.laws.catalogue import free_add as free_add
    from rmtsym.laws.catalogue import free_multiply as free_multiply
    from rmtsym.laws.catalogue import inner_product_kernel as inner_product_kernel
    from rmtsym.laws.catalogue import kesten_mckay as kesten_mckay
    from rmtsym.laws.catalogue import law as law
    from rmtsym.laws.catalogue import marchenko_pastur as marchenko_pastur
    from rmtsym.laws.catalogue import random_feature_spectrum as random_feature_spectrum
    from rmtsym.laws.catalogue import sample_covariance as sample_covariance
    from rmtsym.laws.catalogue import semicircle as semicircle
    from rmtsym.laws.catalogue import wachter as wachter
    from rmtsym.laws.contours import contour_integral as contour_integral
    from rmtsym.laws.contours import residue as residue
    from rmtsym.laws.law import Law as Law
    from rmtsym.laws.spikes import spike as spike
    from rmtsym.models.choosing import rank_activations as rank_activations
    from rmtsym.models.choosing import tune as tune
    from rmtsym.models.clustering import kernel_clustering as kernel_clustering
    from rmtsym.models.deep_linear import deep_linear as deep_linear
    from rmtsym.models.erm import erm as erm
    from rmtsym.models.fitting import estimate_tau as estimate_tau
    from rmtsym.models.fitting import fit_mixture as fit_mixture
    from rmtsym.models.gradient_flow import gradient_flow as gradient_flow
    from rmtsym.models.kernel_matrices.table import linearised_kernel as linearised_kernel
    from rmtsym.models.losses import proximal_map as proximal_map
    from rmtsym.models.lssvm import lssvm as lssvm
    from rmtsym.models.mixture import Mixture as Mixture
    from rmtsym.models.mixture import mixture as mixture
    from rmtsym.models.neyman_pearson import growth_rates as growth_rates
    from rmtsym.models.neyman_pearson import neyman_pearson as neyman_pearson
    from rmtsym.models.random_features import random_feature_ridge as random_feature_ridge
    from rmtsym.models.ridge import ridge as ridge
    from rmtsym.plotting import plot as plot
    from rmtsym.report.document import document as document
    from rmtsym.report.document import fragment as fragment
    from rmtsym.resolvent.calculus.proof import proof as proof
    from rmtsym.resolvent.calculus.reading import expectation as expectation
    from rmtsym.resolvent.equivalents.formula import equivalent as equivalent
    from rmtsym.resolvent.equivalents.spectrum import spectrum as spectrum
    from rmtsym.resolvent.matrices import gaussian_matrix as gaussian_matrix
    from rmtsym.resolvent.matrices import matrix as matrix
    from rmtsym.resolvent.matrices import symmetric_matrix as symmetric_matrix
    from rmtsym.resolvent.matrices import vector as vector
    from rmtsym.resolvent.matrices import wigner_matrix as wigner_matrix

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
    "laws.catalogue": (
        "covariance_mixture",
        "discrete",
        "free_add",
        "free_multiply",
        "inner_product_kernel",
        "kesten_mckay",
        "law",
        "marchenko_pastur",
        "random_feature_spectrum",
        "sample_covariance",
        "semicircle",
        "wachter",
    ),
    "laws.law": ("Law",),
    "laws.spikes": ("spike",),
    "laws.contours": ("contour_integral", "residue"),
    "resolvent.calculus.proof": ("proof",),
    "resolvent.calculus.reading": ("expectation",),
    "resolvent.matrices": ("gaussian_matrix", "matrix", "symmetric_matrix", "vector", "wigner_matrix"),
    "resolvent.equivalents.formula": ("equivalent",),
    "resolvent.equivalents.spectrum": ("spectrum",),
    "checking.claims": ("check", "check_steps"),
    "report.document": ("document", "fragment"),
    "models.mixture": ("Mixture", "mixture"),
    "models.fitting": ("estimate_tau", "fit_mixture"),
    "models.neyman_pearson": ("growth_rates", "neyman_pearson"),
    "models.lssvm": ("lssvm",),
    "models.ridge": ("ridge",),
    "models.random_features": ("random_feature_ridge",),
    "models.losses": ("proximal_map",),
    "models.erm": ("erm",),
    "models.clustering": ("kernel_clustering",),
    "models.kernel_matrices.table": ("linearised_kernel",),
    "models.choosing": ("rank_activations", "tune"),
    "models.gradient_flow": ("gradient_flow",),
    "models.deep_linear": ("deep_linear",),
    "plotting": ("plot",),
}
_MODULES = {name: module for module, names in _PUBLIC.items() for name in names}
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'rmtsym' has no attribute {name!r}")
    from rmtsym.reference.isolation import isolated

    found = getattr(isolated(import_module)(f"rmtsym.{_MODULES[name]}"), name)
    if not isinstance(found, type):
        found = isolated(found)
        found.__module__ = __name__  # so that it pickles
    return globals().setdefault(name, found)


def __dir__() -> list[str]:
    return __all__
