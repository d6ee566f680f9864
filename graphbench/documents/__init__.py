"""Markdown as GitHub reads it. No input or output."""
