"""Fitting a network: the solvers in use, penalties and the evidence."""
