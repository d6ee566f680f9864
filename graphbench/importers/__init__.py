"""Turning other tools' result files into a round."""
