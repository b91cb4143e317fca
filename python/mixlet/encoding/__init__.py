"""Columns as network inputs: one encoding for each kind of column."""
