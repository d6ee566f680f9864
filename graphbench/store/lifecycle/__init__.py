"""A round's life: starting the next one, and freezing it."""
