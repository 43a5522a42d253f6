import pytest

from fst.errors import InputError


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Work in an empty folder, and make files there from a mapping of names to text or bytes."""
    monkeypatch.chdir(tmp_path)

    def write(files):
        for name, content in files.items():
            path = tmp_path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())

    return write


@pytest.fixture
def refusal():
    """Call a function that must raise InputError, and return the message."""

    def refusal(function, *arguments, **keywords):
        with pytest.raises(InputError) as caught:
            function(*arguments, **keywords)
        return str(caught.value)

    return refusal
