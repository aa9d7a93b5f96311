"""Parts of the node that need no ROS."""

import queue
import subprocess
import sys
import threading

import numpy as np

from glass_perception.ros import tally, transport
from glass_perception.ros.worker import NewestOnlyWorker
from glass_perception.ros.zones import boxes_inside
from glass_perception.sensors.poses import link_pose


def test_busy_worker_takes_only_the_newest_item_next():
    started, release = queue.Queue(), threading.Event()
    worker = NewestOnlyWorker(lambda item: (started.put(item), release.wait()))
    worker.submit(1)
    assert started.get() == 1
    assert [worker.submit(item) for item in (2, 3, 4)] == [False, True, True]
    release.set()
    assert started.get() == 4
    worker.stop()
    assert started.empty()


def test_tally_forgets_old_amounts_but_keeps_its_total(monkeypatch):
    counted = tally.Tally()
    for amount in (1, 2, 9):
        counted.add(amount)
    assert (counted.recent_sum(), counted.recent_median()) == (12, 2)
    monkeypatch.setattr(tally, "RECENT_SECONDS", -1)
    assert (counted.total, counted.recent_sum(), counted.recent_rate()) == (12, 0, 0)


def test_users_own_dds_profile_is_kept():
    for variable in transport.PROFILE_VARIABLES:
        environment = {variable: "mine.xml"}
        transport.use_shared_memory_profile(environment)
        assert environment == {variable: "mine.xml"}


def test_profile_is_not_used_where_shared_memory_is_scarce(monkeypatch):
    monkeypatch.setattr(transport, "SHARED_MEMORY_NEEDED", 2**60)
    environment = {}
    transport.use_shared_memory_profile(environment)
    assert environment == {}


def test_node_without_ros_says_so_in_one_line():
    script = (
        "import sys; sys.modules['rclpy'] = None; from glass_perception.ros.main import main; exit(main())"
    )
    node = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert node.returncode == 1
    [line] = node.stderr.splitlines()
    assert "source ROS 2" in line


def test_zone_of_a_turned_frame_is_filled_but_never_overstepped():
    rng = np.random.default_rng(0)
    for turn in [0, 1e-7, 0.01, np.pi / 2, np.pi, *rng.uniform(-np.pi, np.pi, 40)]:
        centre, half = rng.uniform(-20, 20, 2), rng.uniform(0.2, 1.5, 2)
        frame = link_pose(*rng.uniform(-20, 20, 2), 0, 0, 0, turn)
        boxes = np.array(boxes_inside((*(centre - half), *(centre + half)), frame))
        offsets = rng.uniform(-1.2, 1.2, (2000, 2)) * half
        points = ((centre + offsets) @ frame[:2, :2].T + frame[:2, 3])[:, None]
        covered = ((boxes[:, :2] <= points) & (points <= boxes[:, 2:])).all(2).any(1)
        inset = (half - np.abs(offsets)).min(1)
        assert covered[inset > 0.07].all() and not covered[inset < 0].any()
