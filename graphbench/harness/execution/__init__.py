"""Making runs: workspaces, processes, retries and pools."""
