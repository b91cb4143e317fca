"""Data: tables as users hold them, and rows as the core reads them."""
