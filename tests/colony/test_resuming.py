import shutil
import signal
import subprocess
import sys
import threading
import time
from functools import partial
from pathlib import Path
from random import Random

import pytest

from colony import run_colony
from colony.folder import held
from colony.journal import Journal
from colony.running import publish
from lessonledger import Memory
from tests.colony.toys import PROOFREADER, SMOKE, TOY, journal

ROOT = Path(__file__).parents[2]


class Killed(BaseException):
    pass


def evidence(folder):
    with Memory.open(folder / "memory.db", project="colony", encoder="none") as memory:
        return [(event["seq"], event["kind"], event.get("value")) for event in memory.events()]


def steps(folder):
    return sorted((k, str(v)) for k, v in dict(journal(folder)).items() if "brief/" not in k)


def start(*arguments):
    command = [sys.executable, "-m", "colony", "run", *map(str, arguments)]
    # A shell's background jobs inherit an ignored SIGINT.
    heed_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    return subprocess.Popen(
        command, cwd=ROOT, stderr=subprocess.PIPE, text=True, preexec_fn=heed_ctrl_c
    )


@pytest.mark.parametrize(
    "settings",
    [
        {"arm": "pooled"},
        {"arm": "pooled", "concurrency": 3},
        {"arm": "science", "trial_size": 3, "trial_rule": "fewer", "concurrency": 2},
        {"arm": "naive"},
        {"breeder": "merge", "population": 8, "generations": 6, "seed": 1, "concurrency": 2},
    ],
)
def test_a_run_that_dies_before_any_line_ends_as_an_unbroken_one(tmp_path, monkeypatch, settings):
    """The worst moment: a step has had its effect on the memory, and the journal lacks it."""
    settings = {"task": PROOFREADER, "generations": 60, "report": False, **settings}
    whole = run_colony(tmp_path / "whole", **settings)
    add, rng, fuse = Journal.add, Random(0), 0

    def add_or_die(self, *arguments, **options):
        nonlocal fuse
        if (fuse := fuse - 1) < 0:
            raise Killed
        add(self, *arguments, **options)

    monkeypatch.setattr(Journal, "add", add_or_die)
    for deaths in range(100):  # noqa: B007
        fuse = rng.randrange(1, 50)
        try:
            resumed = run_colony(tmp_path / "broken", **settings)
            break
        except Killed:
            with (tmp_path / "broken/journal.jsonl").open("a") as file:
                file.write('{"key":"child/1","val')
    assert deaths > 3
    assert whole.claims if "breeder" in settings else whole.lessons
    assert resumed == whole
    assert steps(tmp_path / "broken") == steps(tmp_path / "whole")
    assert evidence(tmp_path / "broken") == evidence(tmp_path / "whole")


def test_seasons_fall_alike_however_a_run_is_broken(tmp_path, monkeypatch):
    monkeypatch.setattr("colony.tasks.duel._SEASON", 3)
    monkeypatch.setattr("colony.tasks.duel.Duel.examine", lambda *_: None)
    settings = {"maps": 1, "rules": {"ticks": 20, "size": 8}, "arm": "none", "mistakes": 0.1}
    settings |= {"generations": 8, "concurrency": 2, "library": False, "report": False}
    whole = run_colony(tmp_path / "whole", **settings)
    for calls in (4, 6):
        run_colony(tmp_path / "broken", budget=f"{calls}calls", **settings)
    assert run_colony(tmp_path / "broken", budget=None, **settings) == whole
    assert steps(tmp_path / "broken") == steps(tmp_path / "whole")
    assert sum(key.startswith("season/") for key, _ in journal(tmp_path / "whole")) == 3


def test_sigkill_changes_nothing_in_the_arena(tmp_path):
    out = tmp_path / "broken"
    process = start("--out", out, "--generations", 10**6, "--maps", 0, "--rule", "ticks=6")
    path = out / "journal.jsonl"
    while not path.exists() or b"child/12" not in path.read_bytes():
        assert process.poll() is None
        time.sleep(0.005)
    process.kill()
    process.communicate()
    killed = publish(out, report=False)
    assert killed.ended == "interrupted"
    settings = {"generations": killed.generations + 30, "report": False}
    whole = run_colony(tmp_path / "whole", maps=0, rules={"ticks": 6}, **settings)
    assert run_colony(out, **settings) == whole
    assert evidence(out) == evidence(tmp_path / "whole")


def test_ctrl_c_waits_for_no_call_and_no_reply_is_bought_twice(
    provider, toy_run, out, server, project
):
    usual, stuck, release = provider.answer, threading.Semaphore(0), threading.Event()

    def answer(request):
        if provider.requests.index(request) >= 6:
            stuck.release()
            release.wait(60)
        return usual(request)

    provider.answer = answer
    process = start(
        *("--out", out, "--task", TOY, "--concurrency", 4, "--llm", provider.url),
        *("--model", "scripted", "--memory", server.url, "--project", project),
    )
    assert all(stuck.acquire(timeout=60) for _ in range(2))
    while sum(key.startswith("call/") for key, _ in journal(out)) < 6:
        time.sleep(0.005)
    process.send_signal(signal.SIGINT)
    assert "resumes" in process.communicate(timeout=30)[1]
    assert process.returncode == 130
    release.set()

    with Memory(server.url, project=project) as memory:
        assert [each.status for each in memory.episodes()] == ["reported"] * 4 + ["discarded"] * 4
    summary = toy_run(8, arm="pooled")
    assert (summary.children, summary.warnings, len(provider.requests)) == (8, [], 10)


def test_a_run_resumed_days_later_finds_its_episode_open(tmp_path, monkeypatch):
    settings = {"task": PROOFREADER, "generations": 30, "report": False}
    whole = run_colony(tmp_path / "whole", **settings)
    assert run_colony(tmp_path / "late", budget="9calls", **settings).ended == "budget"
    now, now_ns = time.time, time.time_ns
    monkeypatch.setattr(time, "time", lambda: now() + 10**6)
    monkeypatch.setattr(time, "time_ns", lambda: now_ns() + 10**15)
    assert run_colony(tmp_path / "late", budget=None, **settings) == whole
    assert evidence(tmp_path / "late") == evidence(tmp_path / "whole")


def test_a_finished_run_does_nothing_more(toy_run, provider, out):
    toy_run(3, arm="pooled")
    before = journal(out)
    assert toy_run(3, arm="pooled").children == toy_run(1, arm="pooled").children == 3
    assert (journal(out), len(provider.requests)) == (before, 3)


def test_seeds_differ(tmp_path):
    for seed in (1, 2):
        run_colony(
            tmp_path / str(seed), seed=seed, generations=3, arm="none", report=False, **SMOKE
        )
    assert steps(tmp_path / "1") != steps(tmp_path / "2")


def test_a_folder_keeps_its_settings_and_its_one_process(toy_run, out):
    toy_run()
    with pytest.raises(ValueError, match="`seed` is 0, not 1"):
        toy_run(seed=1)
    with held(out), pytest.raises(ValueError, match="Another process"):
        toy_run()


def test_damage_is_named_and_left_alone(toy_run, out):
    toy_run(2)
    damaged = (out / "journal.jsonl").read_bytes().replace(b'{"key":"child/1"', b"?")
    (out / "journal.jsonl").write_bytes(damaged)
    with pytest.raises(ValueError, match="damaged at line 4"):
        toy_run(3)
    assert (out / "journal.jsonl").read_bytes() == damaged


def test_a_folder_of_format_1_still_opens_and_resumes(out):
    shutil.copytree(Path(__file__).with_name("format_1"), out)
    kept = publish(out)
    assert (kept.generations, kept.ended) == (20, "finished")
    assert kept.trials and kept.tool_calls and kept.records  # noqa: PT018
    before = journal(out)
    assert run_colony(out, report=False).records == kept.records
    assert [key for key, _ in journal(out)[len(before) :] if key != "fates"] == []
    assert run_colony(out, generations=21).generations == 21


def test_a_later_format_is_refused(toy_run, out):
    toy_run()
    (out / "settings.json").write_text('{"format": 2}')
    with pytest.raises(ValueError, match="newer lessonledger"):
        toy_run()
