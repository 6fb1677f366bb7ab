"""Evaluate dynamic treatment regimes with optimal balancing weights."""
