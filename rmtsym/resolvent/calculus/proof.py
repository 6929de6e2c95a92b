"""A chain of named rewrites."""

from dataclasses import dataclass, replace
from typing import Any

import sympy as sp

from rmtsym.core import page, printing
from rmtsym.core.errors import RmtsymError
from rmtsym.core.result import Result
from rmtsym.core.verification.report import Report
from rmtsym.resolvent.calculus import checks, columns, identities, limits, showing, stein
from rmtsym.resolvent.calculus.moves import RELATION, Move, Validity
from rmtsym.resolvent.calculus.nodes import Part, found
from rmtsym.resolvent.calculus.orders import growing_dimensions
from rmtsym.resolvent.calculus.reading import check_names, read
from rmtsym.resolvent.calculus.words import normal
from rmtsym.resolvent.matrices import GaussianMatrix, WignerMatrix


def proof(expr: sp.Expr, /, **names: sp.Expr) -> "Proof":
    """Start from a matrix or scalar expression. The keywords name parts of it, for printing.

    >>> from rmtsym.resolvent.matrices import matrix, vector
    >>> A, u = matrix("A", "p", "p"), vector("u", "p")
    >>> print(proof((A + u * u.T).inverse()).sherman_morrison().steps[0])
    Sherman-Morrison formula (exact; derived).
        (uuᵀ + A)⁻¹ = A⁻¹ − A⁻¹uuᵀA⁻¹/(1 + uᵀA⁻¹u)
    """
    start, table = read(expr), []
    normal(start)  # This refuses an inverse that cannot exist.
    for name, given in names.items():
        value = normal(read(given))
        if not value.has(sp.MatrixSymbol):
            raise RmtsymError(f"The name {name} must stand for a matrix or a trace, not for {value}.")
        table.append((sp.MatrixSymbol(name, *value.shape) if value.is_Matrix else sp.Symbol(name), value))
    check_names(start, *(x for pair in table for x in pair))
    return Proof(start, (), tuple(table))


@dataclass(frozen=True, repr=False)
class Proof(Result):
    """An expression and the steps taken from it. Each rewrite returns a longer Proof, or refuses."""

    start: sp.Expr
    steps: tuple[Move, ...]
    names: tuple[showing.Name, ...]

    @property
    def expr(self) -> sp.Expr:
        """Where the steps have led."""
        return next((step.after for step in reversed(self.steps) if not step.aside), self.start)

    @property
    def exact(self) -> bool:
        """Whether `start` equals `expr` at every size."""
        return all(step.exact or step.aside for step in self.steps)

    @property
    def sides(self) -> tuple[sp.Expr, sp.Expr]:
        """The start and the end, in terms of the names."""
        return showing.abbreviated(self.start, self.names), showing.abbreviated(self.expr, self.names)

    def expand(self) -> "Proof":
        """Multiply out, and make traces and means linear. Every other rewrite begins with this."""
        return self._with(Move("expansion", self.expr, self._normal))

    def cancel(self) -> "Proof":
        """(A + B)⁻¹A = I − (A + B)⁻¹B, for the longest product A in the inverse."""
        after = identities.cancel(self._normal)
        return self._then("definition of the inverse", after, "inverse beside its longest term, as in QXXᵀ")

    def resolvent_identity(self, resolvent: Any = None, reference: Any = None) -> "Proof":
        """A⁻¹ − B⁻¹ = A⁻¹(B − A)B⁻¹. Given A⁻¹ and B⁻¹, write the first as the second plus that product."""
        if resolvent is None and reference is None:
            after = identities.resolvent_identity(self._normal)
            return self._then("resolvent identity", after, "difference of two inverses, A⁻¹ − B⁻¹")
        Q, R = normal(read(resolvent)), normal(read(reference))
        if not (isinstance(Q, sp.Inverse) and R.is_Matrix and R.shape == Q.shape):
            raise RmtsymError(
                "The resolvent identity needs an inverse and a matrix of the same shape, "
                f"not {printing.text(Q)} and {printing.text(R)}."
            )
        return self._then("resolvent identity", identities.around(self._normal, Q, R), printing.text(Q))

    def push_through(self) -> "Proof":
        """(aI + UV)⁻¹U = U(aI + VU)⁻¹, in either direction."""
        after = identities.push_through(self._normal)
        return self._then("push-through identity", after, "(aI + UV)⁻¹U or V(aI + UV)⁻¹")

    def sylvester(self) -> "Proof":
        """det(aI + UV) = a^(p − n) det(aI + VU), or det(A + UV) = det(A) det(I + VA⁻¹U)."""
        return self._then(
            "Sylvester's determinant identity", identities.sylvester(self._normal), "det(A + UV)"
        )

    def co_resolvent(self) -> "Proof":
        """Tr[(aI + UV)⁻¹] = Tr[(aI + VU)⁻¹] + (p − n)/a, for U of shape p×n."""
        return self._then(
            "trace of the co-resolvent", identities.co_resolvent(self._normal), "Tr[(aI + UV)⁻¹]"
        )

    def block_inverse(self) -> "Proof":
        """Invert a BlockMatrix of two by two blocks through a Schur complement."""
        after = identities.block_inverse(self._normal)
        return self._then("block inversion", after, "inverse of 2×2 blocks with an invertible diagonal block")

    def woodbury(self, term: Any = None) -> "Proof":
        """(A + UV)⁻¹ = A⁻¹ − A⁻¹U(I + VA⁻¹U)⁻¹VA⁻¹. `term` chooses UV where there are several."""
        after = identities.woodbury(self._normal, None if term is None else read(term))
        return self._then("Woodbury identity", after, "(A + UV)⁻¹" + self._where("UV", term))

    def sherman_morrison(self, term: Any = None) -> "Proof":
        """(A + uvᵀ)⁻¹ = A⁻¹ − A⁻¹uvᵀA⁻¹/(1 + vᵀA⁻¹u). `term` chooses uvᵀ where there are several."""
        after = identities.woodbury(self._normal, None if term is None else read(term), rank_one=True)
        return self._then("Sherman-Morrison formula", after, "(A + uvᵀ)⁻¹" + self._where("uvᵀ", term))

    def leave_one_out(self, X: Any = None) -> "Proof":
        """Under a mean, reduce a factor XXᵀ to its first column. Then take that out of the inverses."""
        X, chain = self._random(X, GaussianMatrix), self
        if (after := columns.exchange(self._normal, X)) != self._normal:
            chain = self._with(Move("the columns are exchangeable", self.expr, after, validity="mean"))
        after = columns.leave_out(chain._normal, X)
        if chain is not self and after == chain._normal:
            return chain
        chain = chain._then("leave-one-out, by Sherman-Morrison", after, f"inverse that holds {X}{X}ᵀ")
        splits = ((Q, columns.first_column(value, X)) for Q, value in self.names)
        names = [(sp.MatrixSymbol(f"{Q}_-", *Q.shape), identities.inverse(u.base)) for Q, u in splits if u]
        names = [name for name in names if name[1] in found(after, sp.Inverse)]
        return replace(chain, names=tuple(dict.fromkeys([*self.names, *names])))

    def resolvent_derivative(self) -> "Proof":
        """Work out each sympy.Derivative in a scalar, by d(A⁻¹) = −A⁻¹(dA)A⁻¹."""
        after = stein.differentiate(self._normal)
        return self._then("derivative of the resolvent", after, "sympy.Derivative in a scalar")

    def stein(self, X: Any = None) -> "Proof":
        """Integrate by parts in one factor X of each mean."""
        X = self._random(X, GaussianMatrix | WignerMatrix)
        after, needs = stein.stein(self._normal, X), f"mean, from rs.expectation, with {X} as a factor"
        finite = "Stein's lemma assumes that the means on both sides are finite."
        return self._then("Stein's lemma", after, needs, "mean", "Stein 1981", finite)

    def trace_lemma(self) -> "Proof":
        """xᵀMx ≃ Tr(CM), for a Gaussian vector x of covariance C that is independent of M."""
        after, needs = limits.trace_lemma(self._normal, self._growing), "form xᵀMx in a Gaussian vector x"
        return self._then("trace lemma", after, needs, "limit", "Bai and Silverstein 2010, Lemma B.26")

    def rank_one_perturbation(self) -> "Proof":
        """Under a normalised trace, restore the column that was left out, or drop a term of rank one."""
        after = limits.rank_one_perturbation(self._normal, self._growing)
        needs = "trace of full rank with an inverse that lacks a column or has a term uvᵀ"
        return self._then(
            "rank-one perturbation", after, needs, "limit", "Silverstein and Bai 1995, Lemma 2.6"
        )

    def burkholder(self) -> "Proof":
        """Replace random traces by their means, since they are sums of martingale differences."""
        after = limits.concentrate(self._normal, self._growing, by_columns=True)
        rule = "concentration, by Burkholder's inequality"
        return self._then(rule, after, "random trace", "limit", "Bai and Silverstein 2010")

    def nash_poincare(self) -> "Proof":
        """Replace random traces by their means, since their gradients are small."""
        after = limits.concentrate(self._normal, self._growing, by_columns=False)
        rule = "concentration, by the Nash-Poincaré inequality"
        return self._then(rule, after, "random trace", "limit", "Pastur 2005")

    def leading_order(self) -> "Proof":
        """Drop the terms that tend to 0, such as Tr(Q²)/n²."""
        after = limits.leading_order(self._normal, self._growing)
        return self._then("terms of lower order are dropped", after, "term that tends to 0", "limit")

    def interpolation(self) -> "Proof":
        """Note that the mean has the same limit for non-Gaussian entries. The expression stays as it is."""
        after, needs = limits.interpolate(self._normal, self._growing), "mean over a Gaussian matrix"
        moments = "The interpolation trick assumes entries with bounded moments of every order."
        chain = self._then("interpolation trick", after, needs, "limit", "Lytova and Pastur 2009", moments)
        return self._with(replace(chain.steps[-1], aside=True))

    def weyl(self, term: Any) -> "Proof":
        """Note that removing `term` moves no eigenvalue by more than its norm. The expression is kept."""
        gap, norm = limits.weyl(self.expr, read(term))
        source = "Horn and Johnson 2012, Theorem 4.3.1"
        return self._with(Move("Weyl's inequality", gap, norm, source, "≤", "bound", aside=True))

    def verify(self, seed: int = 0, **values: float) -> Report:
        """Check each step on numbers. The keywords set real scalars, and the smallest dimensions."""
        return checks.verify(self.steps, seed, values)

    def latex(self, steps: bool = True, notation: printing.Notation = None) -> str:
        """Paragraphs and align* displays, for amsmath and amssymb. Without the steps, the conclusion."""
        blocks = showing.on_page(showing.blocks(self.start, self.steps, self.names, steps))
        return printing.notated(notation, lambda: page.as_latex(blocks))

    def __repr__(self) -> str:
        return showing.text(showing.blocks(self.start, self.steps, self.names))

    def _repr_markdown_(self) -> str:
        return page.as_markdown(showing.on_page(showing.blocks(self.start, self.steps, self.names)))

    @property
    def _normal(self) -> sp.Expr:
        return normal(self.expr)

    @property
    def _growing(self) -> set[sp.Symbol]:
        """A dimension still grows after the last matrix that has it is gone."""
        return growing_dimensions(sp.Tuple(self.start, *(step.after for step in self.steps)))

    def _with(self, step: Move) -> "Proof":
        check_names(self.start, step.after, *(x for pair in self.names for x in pair))
        return replace(self, steps=(*self.steps, step))

    def _then(
        self,
        rule: str,
        after: sp.Expr,
        needs: str,
        validity: Validity = "exact",
        source: str | None = None,
        hypothesis: str | None = None,
    ) -> "Proof":
        if after == self._normal:
            raise RmtsymError(
                f"The step '{rule}' does not apply: {printing.text(self.sides[1])} has no {needs} to rewrite."
            )
        return self._with(Move(rule, self.expr, after, source, RELATION[validity], validity, hypothesis))

    def _where(self, pattern: str, term: Any) -> str:
        return "" if term is None else f" with {pattern} = {printing.text(term)}"

    def _random(self, X: Any, kind: Any) -> Any:
        """The random matrix that a rewrite is about, which goes without saying if there is only one."""
        options = list(dict.fromkeys(x.whole if isinstance(x, Part) else x for x in found(self.expr, kind)))
        if X is None and len(options) == 1:
            return options[0]
        if not isinstance(X, kind) or X not in options:
            choice = f"Pass one of: {', '.join(map(str, options))}." if options else "It has none."
            raise RmtsymError(
                f"This step needs a Gaussian matrix of the expression, and was given {X}. {choice}"
            )
        return X
