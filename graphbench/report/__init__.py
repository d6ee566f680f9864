"""Results as text: tables, verdicts, comparisons and findings."""
