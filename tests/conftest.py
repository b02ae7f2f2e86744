import gc
import os
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from core import Workspace
from tests import cases

# Before torch is first imported: its threads otherwise spin, and crawl on a busy machine.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
# These two reach the workers and what they start. NumPy's idle threads would spin on the other worker's core, and
# memory that comes in large pages takes the system far less time to hand out.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("GLIBC_TUNABLES", "glibc.malloc.hugetlb=1")
# Converting each tiny checkpoint would take longer than its tests. tests/models/test_openvino.py switches this back.
os.environ.setdefault("TAXONLENS_BACKEND", "torch")

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


# With the tests outside these folders, they make two halves that take about as long.
FIRST_HALF = {"analysis", "audio", "dashboard", "store", "survey", "unlabelled"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        item.add_marker(pytest.mark.xdist_group("first" if item.path.parent.name in FIRST_HALF else "second"))
    # The libraries are a million lasting objects, which the collector need not keep visiting.
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(scope="session")
def test_data():
    """The folder of public test data, which is not in the repository."""
    folder = os.environ.get("TAXONLENS_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("TAXONLENS_TEST_DATA does not name a folder")
    return Path(folder).resolve()


@pytest.fixture(autouse=True)
def _own_workspace(tmp_path, monkeypatch):
    monkeypatch.setenv("TAXONLENS_HOME", str(tmp_path / "home"))


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path / "home")


@pytest.fixture(scope="session")
def bench_files(tmp_path_factory):
    return cases.benchmark_case(tmp_path_factory.mktemp("case"))


@pytest.fixture(scope="session")
def _bench_folder(bench_files, tmp_path_factory):
    return cases.add_benchmark(Workspace(tmp_path_factory.mktemp("bench")), bench_files).folder


@pytest.fixture
def bench(_bench_folder, tmp_path):
    """A workspace with the simulated dataset `bench` and the runs `species`, `agnostic` and `classifier`."""
    return Workspace(shutil.copytree(_bench_folder, tmp_path / "home"))


@pytest.fixture
def harness(monkeypatch):
    """Streamlit's test harness with the options of the served dashboard, and without the waits that only cost time."""
    from streamlit import config

    for option in ("runner.postScriptGC", "runner.magicEnabled", "browser.gatherUsageStats"):
        config.set_option(option, False)
    config.set_option("global.disableWidgetStateDuplicationWarning", True)

    def wait_for(runner, timeout):
        runner._script_thread.join(timeout)
        if not runner.script_stopped():
            runner.request_stop()
            raise TimeoutError(f"The page was not drawn in {timeout} s")

    # It would wake a thousand times a second, and search every installed package for components at each opening.
    monkeypatch.setattr("streamlit.testing.v1.local_script_runner.require_widgets_deltas", wait_for)
    monkeypatch.setattr("streamlit.components.v2.manifest_scanner.scan_component_manifests", list)
    monkeypatch.setattr("dashboard.later._PAINTING", 0)
