import pytest

from support.imports import Importer


@pytest.fixture
def importer(tmp_path):
    return Importer(tmp_path)
