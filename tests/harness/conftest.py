import pytest

from support.sweeps import Project


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)
