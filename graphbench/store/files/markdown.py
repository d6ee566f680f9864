"""Reading a Markdown file, once for all who need it."""

from pathlib import Path

from graphbench.documents.document import Document, parse_document
from graphbench.store.cache import file_cached
from graphbench.store.files.reading import read_text


@file_cached
def read_document(path: Path) -> Document:
    """Raises `GraphbenchError` if the file cannot be read."""
    return parse_document(read_text(path))
