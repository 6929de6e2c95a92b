"""Deterministic equivalents of matrix expressions.

`tree` reads the expression and `hypotheses` checks it. `pencil` turns it into a graph, on which `system`,
`loops` and `linear` integrate by parts and eliminate, in the algebra of `words`. `tidy`, `shown` and `scalar`
prepare the result for print. `inputs`, `arrays`, `continuation` and `values` put numbers in.
"""
