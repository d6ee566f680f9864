"""The reference code graph and its MCP server."""
