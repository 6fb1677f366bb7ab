"""Formulas and conditions: a subset of R's syntax, with R's meaning, that cannot run code."""
