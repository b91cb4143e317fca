"""A fitted model as plain data."""
