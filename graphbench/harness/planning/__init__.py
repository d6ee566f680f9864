"""Which runs to make, in what order, on which code and at what likely cost."""
