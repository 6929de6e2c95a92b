"""Matrix identities.

`trees` reads them, `shapes` finds the most general sizes for which they make sense, `algebra` tries to prove
them, `samples` evaluates them exactly, and `verdicts` decides.
"""
