"""Ray's real autoscaler, with the provider that starts its nodes as local processes, and logical GPUs."""

import json
import tempfile

import pytest
import ray.autoscaler._private.fake_multi_node.node_provider as local_nodes

from tests.cluster.jobs import COURSE, EXPLAINER, bucket_run, rows
from tests.cluster.pauses import paused
from tests.cluster.ray_cluster import ROOT, RayCluster

CONFIG = {
    "cluster_name": "test",
    "max_workers": 2,
    "idle_timeout_minutes": 5,
    "upscaling_speed": 1,
    "provider": {
        # By its module, since Ray's wheel lacks the defaults that its own name for it would load.
        "type": "external",
        "module": f"{local_nodes.__name__}.FakeMultiNodeProvider",
        "use_node_id_as_ip": True,
        "disable_node_updaters": True,
        "disable_launch_config_check": True,
        "launch_multiple": True,
        "head_node_id": local_nodes.FAKE_HEAD_NODE_ID,
    },
    "head_node_type": local_nodes.FAKE_HEAD_NODE_TYPE,
    "available_node_types": {
        local_nodes.FAKE_HEAD_NODE_TYPE: {"resources": {"CPU": 2}, "node_config": {}, "max_workers": 0},
        "gpu": {"resources": {"CPU": 1, "GPU": 1, "object_store_memory": 10**8}, "node_config": {}, "max_workers": 2},
    },
    **{key: [] for key in ("initialization_commands", "setup_commands", "head_setup_commands")},
    **{key: [] for key in ("worker_setup_commands", "head_start_ray_commands", "worker_start_ray_commands")},
    "auth": {},
    "file_mounts": {},
    "cluster_synced_files": [],
}


@pytest.fixture
def scaling_cluster(cluster_environment, storage, tmp_path):
    """Started as `ray up` starts a head."""
    config = tmp_path / "ray_bootstrap_config.yaml"
    config.write_text(json.dumps(CONFIG))
    environment = cluster_environment | {
        "HOME": str(tmp_path),
        "PYTHONPATH": str(ROOT),
        "RAY_enable_autoscaler_v2": "1",
        "RAY_FAKE_CLUSTER": "1",
        "AUTOSCALER_UPDATE_INTERVAL_S": "1",
        "RAY_CLOUD_INSTANCE_ID": local_nodes.FAKE_HEAD_NODE_ID,
        "RAY_OVERRIDE_NODE_ID_FOR_TESTING": local_nodes.FAKE_HEAD_NODE_ID,
    }
    head = ["--num-cpus=2", f"--autoscaling-config={config}"]
    with tempfile.TemporaryDirectory() as disk:
        started = RayCluster(environment, disk, tmp_path, head)
        yield started
        started.stop()


def test_a_job_waits_for_gpus_and_its_pool_grows_with_them(scaling_cluster, tiny_model, course):
    run = bucket_run("autoscaled")
    work = [COURSE, "--model", tiny_model(), "--out", run.location, f"--method={EXPLAINER}"]
    # A node has one CPU, and so takes one actor.
    work.append("--set=cluster.gpus_per_actor=0.5")
    # These nodes share a disk, so each would unpack an upload over the other's.
    with paused(lambda: scaling_cluster.submit("explain", *work, upload=())) as (job, _):
        job.until(lambda: len(scaling_cluster.head.processes("ray::MapWorker")) == 2)
    assert "Waiting for a worker" in job.succeed()

    actors = [actor for actor in scaling_cluster.actors() if "ModelActor" in actor["class_name"]]
    assert [actor["required_resources"]["GPU"] for actor in actors] == [0.5, 0.5]
    assert len({actor["node_id"] for actor in actors} - {local_nodes.FAKE_HEAD_NODE_ID}) == 2
    assert len(rows(run, "attributions")) == len(course)
