"""A round's `runs/` folder: its readers and its one writer."""
