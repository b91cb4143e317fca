"""Networks of any acyclic shape."""
