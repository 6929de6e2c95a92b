"""Checking claims: a formula, a chain of equalities, or the displays of a paper."""
