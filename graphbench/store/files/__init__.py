"""Reading and writing files of any kind: text, JSON, YAML, Markdown and links."""
