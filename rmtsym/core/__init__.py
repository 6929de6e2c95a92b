"""Formulas, and the parsing, algebra, lowering and printing that every engine shares."""
