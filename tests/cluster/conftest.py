import os
import secrets
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import pytest

from asag.engine.cluster.session import ray_session
from tests.cluster.jobs import bucket_run, whole_flow
from tests.cluster.network import build_bridge, kill, wait_for
from tests.cluster.ray_cluster import ROOT, RayCluster


def pytest_collection_modifyitems(items):
    """The cluster stays up to the end, and costs a share of a core even while it waits."""
    items.sort(key=lambda item: "cluster" in item.fixturenames)


@pytest.fixture(scope="session", autouse=True)
def environment():
    build_bridge()
    for name in [name for name in os.environ if name.lower().endswith("_proxy") or name.startswith(("RAY_", "AWS_"))]:
        del os.environ[name]
    os.environ.update(
        PATH=f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        PYTHONUNBUFFERED="1",
        AWS_ACCESS_KEY_ID="test",
        AWS_SECRET_ACCESS_KEY="test",
        AWS_EC2_METADATA_DISABLED="true",
    )
    return dict(os.environ)


@pytest.fixture(scope="module")
def ray(tmp_path_factory):
    """One private Ray for a module's tests, whose jobs join it. Its workers may leave notes in $NOTES."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", str(ROOT))
        patch.setenv("NOTES", str(tmp_path_factory.mktemp("notes")))
        with ray_session():
            import ray

            yield ray


@pytest.fixture(scope="session")
def storage(environment):
    command = [sys.executable, "-m", "tests.cluster.storage"]
    with psutil.Popen(command, cwd=ROOT, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        wait_for(server.net_connections)
        yield
        server.kill()


@pytest.fixture(scope="session")
def cluster_environment(environment):
    # Each machine has folders of its own.
    shared = {name: value for name, value in environment.items() if name not in ("HOME", "TMPDIR")}
    return shared | {
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
        "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
        "RAY_worker_niceness": "0",
        # A node that was unplugged is known to be dead in seconds.
        "RAY_health_check_period_ms": "1000",
        "RAY_health_check_timeout_ms": "4000",
        "RAY_health_check_failure_threshold": "3",
    }


@pytest.fixture(scope="session")
def cluster(cluster_environment, storage, tmp_path_factory):
    # A socket's path must be short, and pytest's folders are not.
    with tempfile.TemporaryDirectory() as disk:
        started = RayCluster(cluster_environment, disk, tmp_path_factory.getbasetemp())
        started.add_worker()
        started.add_worker()
        yield started
        started.stop()


@pytest.fixture(autouse=True)
def no_job_left_over(request):
    """A job that a failed test left would hold the CPUs that the next one needs."""
    yield
    if "cluster" in request.fixturenames:
        kill(request.node.funcargs["cluster"].drivers())


@pytest.fixture(scope="session")
def undisturbed(cluster, tiny_model):
    run = bucket_run("undisturbed")
    cluster.submit("run", *whole_flow(tiny_model(), run)).succeed()
    return run
