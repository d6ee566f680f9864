"""A round's rule: refusing one that cannot be judged, and reaching its verdict."""
