"""Runs as columns, and the metrics, intervals and effects made from them."""
