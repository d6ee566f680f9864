"""Agents' event streams, read into one neutral transcript."""
