"""A round's tables."""
