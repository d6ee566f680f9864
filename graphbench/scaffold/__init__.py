"""The files that start a new study."""
