"""The calculus of resolvents by hand: named rewrites of matrix expressions, each recorded as a step.

`words` gives expressions a normal form, on which `identities`, `columns`, `stein` and `limits` match.
`proof` chains their results, and `checks` tests each step on numbers from `numerical`, which uses no rewrite.
"""
