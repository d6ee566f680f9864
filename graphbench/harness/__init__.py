"""Runs agents over a round and writes the records."""
