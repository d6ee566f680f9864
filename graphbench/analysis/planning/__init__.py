"""What a round can detect and what it will cost, before it is run."""
