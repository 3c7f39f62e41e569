import pytest


@pytest.fixture
def make(tmp_path):
    """Write a file with exactly the given characters or bytes."""

    def write(name, content, encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    return write
