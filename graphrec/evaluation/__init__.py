"""Measuring methods on held-out ratings: splits, metrics, evaluate, compare and tune."""
