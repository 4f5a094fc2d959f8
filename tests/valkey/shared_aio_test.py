"""winnow.aio at a URL."""

import pytest
from aio_behaviours import *  # noqa: F403

from servers import HOST


@pytest.fixture
def where(start):
    return f"valkey://{HOST}:{start().port}/name"
