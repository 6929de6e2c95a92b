"""Seeded cases, each against a reference written here by hand. `python -m tests.generated` runs them all."""
