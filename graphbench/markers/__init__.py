"""Numbers and blocks that are marked in prose: computing them, and writing them back."""
