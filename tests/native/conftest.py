import pytest

from capstext import native


@pytest.fixture(params=["portable", "avx2", "avx512"])
def instructions(request):
    before = native.core.instructions()
    if native.core.instructions(request.param) != request.param:
        pytest.skip(f"this processor lacks {request.param}")
    yield
    native.core.instructions(before)
