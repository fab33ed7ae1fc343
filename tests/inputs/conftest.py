import pytest

from tests.support.reading import read_documents


@pytest.fixture
def read(tmp_path):
    """read(name, content, **options) -> the texts of such a file's documents, and the counts."""

    def from_content(name, content, **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_documents(tmp_path / name, **options)

    return from_content
