"""Definitions as a paper writes them: means, integrals, derivatives and sums inside a larger expression.

`tokens` and `grammar` extend the parser of `core.parsing`. `meaning` hands each definition to its engine
through `means`, `integrals` and `derivatives`, and `objects` does the same for SymPy and for results.
"""
