import json
import shutil
from pathlib import Path

import pytest
import yaml

from asag import InputError
from asag.engine.cluster.placement import Placement, lack_of_room, place, within_memory
from asag.recipe import ClusterSettings

ROOT = Path(__file__).parents[2]


@pytest.fixture
def cluster(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))

    def describe(*alive):
        nodes = [{"NodeID": str(number), "Alive": True, "Resources": node} for number, node in enumerate(alive)]
        monkeypatch.setattr("ray.nodes", lambda: [*nodes, {"NodeID": "dead", "Alive": False, "Resources": {"CPU": 9}}])

    return describe


@pytest.mark.parametrize(
    ("nodes", "settings", "wanted", "expected"),
    [
        ([{"CPU": 1}], {}, 9, Placement(1, 0, 1)),
        ([{"CPU": 8}], {}, 100, Placement(1, 0, 8)),
        ([{"CPU": 8}], {}, 2, Placement(4, 0, 2)),
        ([{"CPU": 8}], {"max_actors": 1}, 100, Placement(8, 0, 1)),
        ([{"CPU": 8}, {"CPU": 8, "GPU": 2}], {}, 100, Placement(1, 1, 2)),
        ([{"CPU": 8, "GPU": 2}], {"gpus_per_actor": 0.4}, 100, Placement(1, 0.4, 4)),
        ([{"CPU": 8, "GPU": 2}], {"device": "cpu"}, 100, Placement(1, 0, 8)),
    ],
)
def test_workers_are_sized_from_the_cluster(cluster, nodes, settings, wanted, expected):
    cluster(*nodes)
    assert place(ClusterSettings(**settings), wanted) == expected


@pytest.mark.parametrize(
    ("gibibytes", "settings", "expected"),
    [
        (10, {}, Placement(5, 0, 3)),
        (2, {}, Placement(16, 0, 1)),
        (64, {}, Placement(1, 0, 16)),
        (10, {"max_actors": 8}, Placement(2, 0, 8)),
    ],
)
def test_a_laptop_gets_no_more_actors_than_its_memory_holds(cluster, monkeypatch, gibibytes, settings, expected):
    monkeypatch.setattr("asag.engine.cluster.placement.is_private", lambda: True)
    cluster({"CPU": 16, "memory": gibibytes * 2**30})
    assert place(within_memory(ClusterSettings(device="cpu", **settings), weights=435 * 10**6), 100) == expected


@pytest.mark.parametrize(("millions", "expected"), [(435, Placement(8, 0, 1)), (71, Placement(4, 0, 2))])
def test_a_laptop_trains_large_seeds_in_turn_and_small_ones_at_once(cluster, monkeypatch, millions, expected):
    monkeypatch.setattr("asag.engine.cluster.placement.is_private", lambda: True)
    cluster({"CPU": 8, "memory": 10 * 2**30})
    assert place(within_memory(ClusterSettings(device="cpu"), millions * 10**6, trained=True), 2) == expected


def test_gpus_that_the_autoscaler_has_yet_to_start_count(cluster, tmp_path):
    cluster({"CPU": 4})
    stated = ClusterSettings(full_scale=[{"nodes": 2, "cpus": 8, "gpus": 1}])
    assert place(stated, 100) == Placement(1, 1, 2, grows=True)
    shutil.copy(ROOT / "cluster.yaml", tmp_path / "ray_bootstrap_config.yaml")
    assert place(ClusterSettings(), 100) == Placement(1, 1, 8, grows=True)


@pytest.mark.parametrize(
    ("resources", "expected"), [({"CPU": 8, "GPU": 1}, Placement(1, 1, 3, grows=True)), ({}, Placement(1, 0, 4))]
)
def test_a_launchers_limit_holds_over_its_kinds_of_node(cluster, tmp_path, resources, expected):
    cluster({"CPU": 4})
    kinds = {"head": {"max_workers": 0}} | {name: {"resources": resources} for name in ("spot", "on-demand")}
    config = {"max_workers": 3, "head_node_type": "head", "available_node_types": kinds}
    (tmp_path / "ray_bootstrap_config.yaml").write_text(json.dumps(config))
    assert place(ClusterSettings(), 100) == expected


@pytest.mark.parametrize(("settings", "together"), [({"device": "gpu"}, 1), ({}, 3), ({"cpus_per_actor": 4}, 1)])
def test_a_request_that_cannot_be_met_says_what_there_is(cluster, settings, together):
    cluster({"CPU": 2})
    with pytest.raises(InputError, match="has 2 CPU and 0 GPU"):
        place(ClusterSettings(**settings), 5, together)


def test_the_cluster_file_fits_rays_schema_and_the_tested_version():
    from ray.autoscaler._private.util import validate_config

    config = yaml.safe_load((ROOT / "cluster.yaml").read_text())
    validate_config(config)
    for kind in config["available_node_types"].values():
        # Without a group of the user's own, Ray opens SSH to the world. Without a profile, a node cannot reach RUN.
        assert kind["node_config"].keys() >= {"SecurityGroupIds", "IamInstanceProfile", "ImageId"}
    version = config["docker"]["worker_image"].partition(":")[2].partition("-")[0]
    assert f"ray=={version}" in (ROOT / "constraints.txt").read_text().split()


def test_workers_that_were_sized_for_two_nodes_do_not_fit_one(cluster):
    cluster({"CPU": 8}, {"CPU": 8})
    sized = place(ClusterSettings(), 2, together=2)
    assert lack_of_room(sized, 2) is None
    cluster({"CPU": 8})
    assert place(ClusterSettings(), 2, together=2).cpus == 4
    assert "needs 2 worker(s) of 8 CPU" in lack_of_room(sized, 2)
