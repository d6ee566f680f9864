"""The checks. Each finds one way in which a study can mislead."""
