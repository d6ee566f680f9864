"""The study's own documents and files, republished as they read on GitHub."""
