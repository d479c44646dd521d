"""Compiled loops over plain arrays: no pandas, no ids, no database.

Nodes are numbered in the order of their ids, so "the lower index wins" is the tie rule.
`arrays` loads no compiler; every other module here imports numba.
"""
