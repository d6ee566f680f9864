"""How an agent's work is graded. Nothing here starts a process."""
