"""Deferring the edges of a large graph changes when they are processed, and nothing else."""

import math

from support.detectors import rtabmap_info
from support.driving import Driver
from support.graphs import generate_town
from support.slam_messages import make_rtabmap_graph

EDGES = generate_town(1, keyframe_count=200, false_cluster_count=2, block_count=2)
SOURCES = {topic: {"belief": "loop", "topic": topic} for topic in ("graph", "info")}
SETTINGS = {"beliefs": {"loop": {"kind": "loop_closure"}}, "sources": SOURCES}


def send_messages(*, is_deferred):
    driver = Driver(SETTINGS)
    driver.tracker.backlog.is_enabled = is_deferred
    driver.send("/graph", "rtabmap_msgs/msg/MapGraph", 100.0, make_rtabmap_graph(100, EDGES))
    driver.send("/info", "rtabmap_msgs/msg/Info", 101.0, rtabmap_info(101, 201, 20))
    return driver


def test_deferred_edges_and_later_messages_keep_their_order():
    driver = send_messages(is_deferred=True)
    assert driver.updates == []
    while driver.tracker.backlog:
        driver.record(driver.tracker.process_deferred_edge())
    assert driver.updates == send_messages(is_deferred=False).updates


def test_a_reset_comes_after_the_deferred_edges():
    deferred, immediate = send_messages(is_deferred=True), send_messages(is_deferred=False)
    assert deferred.tracker.reset() == immediate.updates + immediate.tracker.reset()
    assert not deferred.tracker.backlog


def test_an_error_in_a_deferred_message_is_counted_and_its_edges_are_taken_from_the_next():
    fields = {"score": "links[].information[0]"}
    driver = Driver(SETTINGS | {"sources": {"graph": SOURCES["graph"] | {"fields": fields, "min_score": 0}}})
    driver.tracker.backlog.is_enabled = True
    invalid_graph = make_rtabmap_graph(100, EDGES)
    next(link for link in invalid_graph["links"] if link["type"] == 1)["information"] = [math.nan] * 36
    for graph in (invalid_graph, make_rtabmap_graph(101, EDGES)):
        driver.send("/graph", "rtabmap_msgs/msg/MapGraph", 101.0, graph)
        while driver.tracker.backlog:
            driver.record(driver.tracker.process_deferred_edge())
    assert driver.tracker.sources["graph"].statistics.invalid_count == 1
    assert len({update.hypothesis for update in driver.updates}) == sum(
        edge.loop is not None for edge in EDGES
    )
