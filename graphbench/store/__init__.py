"""The study on disk: the one place where its files are read and written."""
