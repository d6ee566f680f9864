"""Everything computed from a round's records."""
