"""Benchmark evidence for coding-agent tools, computed from run records."""
