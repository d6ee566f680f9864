"""A sweep from the choice of its runs to its last record."""
