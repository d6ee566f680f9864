"""Results as text: tables, verdicts and the numbers in prose."""
