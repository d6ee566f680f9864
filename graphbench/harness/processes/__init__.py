"""Starting other people's programs: their environment, their sandbox and their end."""
