import pytest
from capi.hosts import BINDINGS, compiled


@pytest.fixture(scope="session")
def csv_plugin(tmp_path_factory):
    return compiled(BINDINGS / "plugin/csv.c", tmp_path_factory.mktemp("plugin"), "-shared")
