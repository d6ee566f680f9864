"""Other tools' test cases, as tasks. Nothing in a suite is run."""
