"""What changed between two rounds, and how the results moved."""
