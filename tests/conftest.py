import os

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ["LANGUAGE"] = "en"  # CLI output is English in any developer locale
if os.name == "nt":  # Qt's offscreen platform does not locate the system fonts
    os.environ.setdefault("QT_QPA_FONTDIR", os.path.expandvars(r"%WINDIR%\Fonts"))

import pytest
from hypothesis import settings

from tests.tables import PUBLISHED_DATA_DIRECTORY

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")


@pytest.fixture
def published_data_directory():
    if not PUBLISHED_DATA_DIRECTORY.is_dir():
        pytest.skip(f"the published data directory {PUBLISHED_DATA_DIRECTORY} does not exist")
    return PUBLISHED_DATA_DIRECTORY
