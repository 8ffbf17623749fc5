"""`replay --report`: its figures and its data."""

import re

import numpy as np
import pytest

from bayes_belief.replay.report import heat, series
from bayes_belief.types import Update
from support.bags import write_bag
from support.pages import (
    read_page_text,
    read_plots,
    write_messages_report,
    write_scored_report,
    write_search_report,
)
from support.runs import START, command, figures, frames, write_config, write_run


def test_raw_and_belief_are_scored_against_the_truth(tmp_path):
    scores = figures(write_scored_report(tmp_path))
    delay, wrong = scores.pop("Delay"), scores.pop("Time wrong")
    assert (delay[0], wrong[0]) == ("0.00 s", "1.3 s")
    assert scores == {
        "False starts": ["1", "0"],
        "Dropouts": ["2", "0"],
        "Missed": ["1", "1"],
        "Accepted": ["3", "1"],
        "False closures": ["2", "0"],
        "Left out": ["0", "0"],
        "Precision": ["33.3%", "100.0%"],
        "Retracted": ["0", "1"],
    }
    assert (delay[1], wrong[1]) == ("0.60 s", "3.0 s")


def test_without_truth_raw_is_compared_with_the_belief(tmp_path, capsys):
    bag, config = write_run(tmp_path)
    pages = [tmp_path / "a.html", tmp_path / "b.html"]
    for page in pages:
        assert command(capsys, "replay", bag, "--config", config, "--report", page)[0] == 0
    assert [figures(pages[0])[key] for key in ("Starts", "Ignored", "Bridged")] == [["4", "1"], ["1"], ["2"]]
    assert pages[0].read_bytes() == pages[1].read_bytes()


def test_the_page_loads_nothing_and_carries_its_library_s_licence(tmp_path):
    page = write_scored_report(tmp_path).read_text()
    assert not re.search(r"\s(src|href)=|url\(|@import", page)
    assert "default-src 'none'" in page
    assert re.search(r"(?s)uPlot.*The MIT License.*Permission is hereby granted", page)


def test_final_state_comes_first(tmp_path):
    page = write_messages_report(
        tmp_path,
        frames(
            lambda frame_index: [7, 8] if frame_index < 20 else [7, 381] if frame_index == 30 else [7], 80
        ),
    )
    assert "1 of 3 confirmed at the end, 1 released Confirmed at the end: 7. Released: 8." in read_page_text(
        page
    )


def test_a_poster_with_no_dock_in_view_is_a_failure(tmp_path):
    (tmp_path / "t.csv").write_text("hypothesis,start,end\n7,,")
    page = write_messages_report(tmp_path, frames(lambda _: [7], 30), tmp_path / "t.csv")
    assert '<p class="failure"><span>Confirmed when not there: 7.' in page.read_text()


def test_downsampling_keeps_spikes_hits_and_decisions(monkeypatch):
    monkeypatch.setattr(series, "MAX_ROWS", 500)
    downsampled = series.Series()

    def make_update(frame_index):
        probability, decision = (
            {4321: 0.9, 7777: 0.001}.get(frame_index, 0.1),
            "released" * (frame_index == 9001),
        )
        return Update(
            frame_index / 30,
            "",
            "7",
            probability,
            False,
            decision,
            "eye",
            "hit" if frame_index == 4321 else "miss",
            frame_index,
            1,
            1,
        )

    for batch_start in range(0, 12_000, 30):
        downsampled.add(list(map(make_update, range(batch_start, batch_start + 30))))
    table = downsampled.build_table(0.0)
    rows = table["columns"]
    assert 200 <= len(rows["time"]) <= 500
    assert (rows["hits"].sum(), rows["misses"].sum()) == (1, 11_999)
    assert (rows["low"].min(), rows["high"].max()) == (np.float32(0.001), np.float32(0.9))
    assert 0 <= rows["time"][rows["high"].argmax()] - 4321 / 30 < downsampled.bin_width
    assert rows["prior"] == pytest.approx(30 * rows["time"])  # a row's terms are those of its own time
    decision = rows["words"] == table["words"].index(("eye", "miss", "released"))
    assert (rows["prior"][decision].tolist(), rows["misses"][decision].tolist()) == ([9001], [1])


def test_a_stale_gap_shows_with_its_release(tmp_path):
    page = write_messages_report(tmp_path, frames(lambda _: [7], 21) + frames(lambda _: [7], 11, first=60))
    (tag,) = read_plots(page, "lanes")
    assert tag["stale"] == [[3.0, 6.0]]
    assert [span[1] for span in tag["lanes"][0]["confirmed"]] == [3.0, 7.0]
    assert re.search(r"1. for 3\.0 s", read_page_text(page))


def test_passes_of_a_looped_bag_are_concatenated(tmp_path):
    one_pass = frames(lambda frame_index: [7] * (frame_index >= 20), 51)
    (tmp_path / "t.csv").write_text(f"hypothesis,start,end\n7,{START + 2},inf\n")
    page = write_messages_report(
        tmp_path,
        one_pass + [(*message[:2], message[2] + 5.1, message[3]) for message in one_pass],
        tmp_path / "t.csv",
    )
    (lane,) = read_plots(page, "lanes")[0]["lanes"]
    assert np.array(lane["confirmed"]) == pytest.approx(np.array([[2.6, 5.2], [7.7, 10.1]]), abs=0.11)
    assert np.array(lane["truth"]) == pytest.approx(np.array([[2, 5.2], [7.1, 10.1]]), abs=0.11)
    assert figures(page)["Missed"] == ["0", "0"]
    assert "102 10.0 Hz" in read_page_text(page)


def test_miss_is_drawn_only_for_the_observed_region(tmp_path):
    (plot,) = read_plots(write_search_report(tmp_path, [0, 0, 2], ids=[0, 1, 2]), "lanes")
    misses = plot["rows"]["columns"]["misses"]
    assert {lane["name"]: misses[slice(*lane["rows"])].sum() for lane in plot["lanes"]} == {
        "0": 2,
        "1": 0,
        "2": 1,
    }


def test_a_long_search_keeps_its_first_and_last_map_within_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(heat, "MAX_CELLS", 60)
    page = write_search_report(
        tmp_path, [frame_index % 5 for frame_index in range(103)], grid={"resolution": 1.0, "size": [3, 2]}
    )
    grid = read_plots(page, "plane")[0]["heat"]
    assert 5 <= len(grid["looks"]) <= 12
    assert (grid["looks"][0], grid["looks"][-1]) == (0, 103)
    assert np.exp(grid["cells"].reshape(-1, 6)[[0, -1], 5] / -1000) == pytest.approx([1 / 6, 1], abs=1e-3)


@pytest.mark.parametrize(
    ("truth", "options", "status", "message"),
    [
        ("hypothesis,start,end\n7,1,2", ["--report", "r.html"], 0, "no interval of t.csv falls in the run"),
        ("query,match,loop\n1,2,1", ["--report", "r.html"], 2, "suit no belief"),
        ("hypothesis,start,end\n7,1,2", ["--report", "r.html", "--truth", "t.csv"], 2, "a second truth file"),
        ("hypothesis,start,end\n7,1,2", ["--report", "t.csv"], 2, "would replace an input"),
    ],
)
def test_unusable_truth_file_is_reported(tmp_path, capsys, monkeypatch, truth, options, status, message):
    monkeypatch.chdir(tmp_path)
    write_bag("bag", frames(lambda _: [7], 5)), write_config(tmp_path / "c.yaml")
    (tmp_path / "t.csv").write_text(truth)
    result = command(
        capsys, "replay", "bag", "--config", "c.yaml", "--truth", "t.csv", "--csv", "o.csv", *options
    )
    assert result[0] == status
    assert message in result[2]
    assert (tmp_path / "r.html").exists() == (tmp_path / "o.csv").exists() == (status == 0)
