"""The MkDocs plugin and every page it generates."""
