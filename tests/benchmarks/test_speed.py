"""The benchmark still runs, and still writes its page. No figure is judged here."""

import shutil
import subprocess
import sys
from contextlib import closing

import pytest

from benchmarks.speed import results, running
from benchmarks.speed.bench import Bench
from benchmarks.speed.floors import BareDatabase
from benchmarks.speed.interfaces import Embedded, Site
from benchmarks.speed.operations import OPERATIONS
from benchmarks.speed.shapes import Shape
from tests.shared_data import REPOSITORY

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="The benchmark reads /proc")


def test_a_tiny_run_measures_what_it_can_and_names_the_missing_peer():
    command = [sys.executable, "-m", "benchmarks", "colony", "--scale", "0.001"]
    done = subprocess.run(command, cwd=REPOSITORY, capture_output=True, text=True)
    assert "pip install openevolve" in done.stderr
    assert "| beside openevolve | not measured |  |  |  |" in done.stdout
    assert "| The last 4 of 20 generations |" in done.stdout
    assert done.returncode == 1


def test_the_operations_run_on_a_store_with_every_kind_of_event(tmp_path):
    bench = Bench(0.001, scratch=tmp_path, built=tmp_path)
    shape = Shape("all", lessons=10, trials=40, corrections=4, episodes=2, projects=2)
    with Site(bench, shape) as site, closing(BareDatabase(bench.new_database())) as bare:
        embedded = Embedded(site)
        assert embedded.memory.verify().events == shape.project_events + 1  # the metric's
        offered = [
            each for each in OPERATIONS.values() if embedded.offers(each.call(site.workload))
        ]
        assert len(offered) > 12
        for operation in offered:
            assert embedded.job(operation)() > 0
            assert bare.time(operation.floor, site.location) > 0


def test_a_part_rewrites_only_its_own_figures(tmp_path):
    page = shutil.copy(running.PAGE, tmp_path / "page.md")
    running.write("arena", [results.ahead("A match", 2, "Node", 8, 3, 5)], page)
    running.write("core", [results.within("An old row", 1, "bare", 1, 2)], page)
    table = results.Table("latencies", ["Database"], [["Only this"]])
    running.write("core", [results.within("A write", 3, "bare", 1, 2), table], page)
    text = page.read_text()
    assert "| A write | 3.00 ms | bare: 1.00 | 3.00x | ≤2x **missed** |\n<!-- /core -->" in text
    assert "| A match | 2.00 ms | Node: 8.00 | 4.00x as fast | ≥3x met, ≥5x **missed** |" in text
    assert "An old row" not in text
    assert "<!-- latencies -->\n| Database |\n| --- |\n| Only this |\n<!-- /latencies -->" in text
    assert text.startswith(running.PAGE.read_text().partition("<!-- hardware -->")[0])
    assert text.endswith(running.PAGE.read_text().rpartition("-->")[2])


def test_the_page_has_a_place_for_every_part():
    page = running.PAGE.read_text()
    assert [part for part in running.PARTS if f"<!-- {part} -->" not in page] == []
