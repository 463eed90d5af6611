"""Writes `release_0_1`: a store of release 0.1 in each of its forms, with the answers that it gave.

It speaks to that release, so it runs against a checkout of commit 2d942a3, with PostgreSQL's
programs installed:

    PYTHONPATH=CHECKOUT:CHECKOUT/clients/python python tests/formats/freeze_release.py NEW_FOLDER

The store has three projects. `shop` holds the ordinary life of lessons, and `slow` the outcomes
that came late or never. `misread` holds what that release counted wrongly, so only its log is kept
as an answer.
"""

import gzip
import json
import random
import shutil
import subprocess
import sys
import tempfile
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from unittest import mock

import msgspec

from colony.running import publish
from lessonledger import Memory
from memory_service.ledger.opening import open_database
from memory_service.service.tokens import Tokens
from tests.servers import COMMAND, Postgres

LONGEST_WINDOW = 1e9
"""About 31 years, so that an episode left open is still open when a test reads it."""


class Clock:
    """Moves a millisecond each time that it is read, and further when it is told to."""

    def __init__(self):
        self.now = datetime(2025, 6, 1, tzinfo=UTC).timestamp()

    def time_ns(self):
        self.now += 0.001
        return round(self.now * 1e6) * 1_000


class Story:
    """One project's writes, and the questions to be asked about them."""

    def __init__(self, store, project, clock):
        self.memory = store.using(project=project, agent="ada", model="large")
        self.clock, self.random = clock, random.Random(project)
        self.questions, self.tasks = [], 0

    def anyone(self, model="large"):
        return self.memory.using(agent=self.random.choice(["ada", "bo", "cy", "di"]), model=model)

    def trials(self, lesson, rate, count=4, size=100, base=0.5, model="large", **options):
        for n in range(count):
            treated, control = (
                sum(self.random.random() < p for _ in range(size)) for p in (rate, base)
            )
            self.anyone(model).record_trial(
                lesson,
                treated=(treated, size),
                control=(control, size),
                **{"conditions": {"region": ["eu", "us"][n % 2], "tier": n % 3}, **options},
            )

    def open(self, lessons, model="large", **options):
        self.tasks += 1
        return self.anyone(model).episode(
            f"Ticket {self.tasks}",
            lessons=lessons,
            conditions={"region": self.random.choice(["eu", "us"])},
            key=f"ticket-{self.tasks}",
            **options,
        )

    def succeeds(self, episode, effects):
        given = sum(effects.get(lesson.id, 0) for lesson in episode.lessons)
        return self.random.random() < 0.45 + given

    def ask(self, method, *arguments, **options):
        self.questions.append({"method": method, "arguments": arguments, "options": options})

    def moment(self, *questions):
        """Keep these questions with `as_of` now, having checked that it gives the live answer."""
        seq = self.memory.verify().events
        for method, arguments, options in questions:
            live = getattr(self.memory, method)(*arguments, **options)
            self.ask(method, *arguments, **options, as_of=seq)
            self.questions[-1]["answer"] = plain(live)

    def answered(self):
        for question in self.questions:
            ask = getattr(self.memory, question["method"])
            answer = plain(ask(*question["arguments"], **question["options"]))
            assert rounded(question.setdefault("answer", answer)) == rounded(answer), question
            yield {"project": self.memory.project, **question}


def on(lesson, **options):
    return "should_act", [lesson], options


def report(*lesson, **options):
    return "report", lesson, options


def shop(story):  # noqa: C901 - one story, told in order
    memory, trials = story.memory, story.trials

    def lesson(text, **options):
        return story.anyone().remember(text, **options).id

    def steady(lesson, successes, count):
        for _ in range(count):
            story.anyone().record_trial(lesson, treated=(successes, 100), control=(50, 100))

    memory.declare_metric("seconds", "decrease", kind="numeric")
    memory.declare_metric("complaint", "decrease", kind="yes_no", guardrail=True)
    memory.declare_metric("basket", "increase", kind="numeric", default=0)

    good = lesson("Quote the order number.", tags=["orders"], metadata={"from": ["review", 7]})
    bad = lesson("Close the ticket after one reply.")
    inert = lesson("Sign off with your first name.")
    unsure = lesson("Répondez en français aux clients français. 🇫🇷", any_task=True)
    fading = lesson("Link to the old help centre.")
    pushy = lesson("Offer an upgrade in every reply.")
    quick = lesson("Look the customer up before asking.")
    local = lesson("Mention the two-year warranty.")
    paired = lesson("Repeat the question back.")
    first, second = lesson("Apologise once."), lesson("Say sorry one time.")
    kin = [lesson(f"Check stock in warehouse {n}.", family="stock") for n in range(8)]
    pinned = lesson("Never ask for a card number.")
    incumbent = lesson("Write in short paragraphs.", incumbent=True)
    scoped = lesson("Add VAT to prices.", scope={"region": "eu"}, incumbent=True)
    memory.remember("Quote the order number.", tags=["again"])
    memory.pin(pinned, "It is policy.")

    def everything():
        plain_ones = [good, bad, inert, unsure, fading, pushy, local, paired, first, second]
        story.moment(
            *[on(each) for each in [*plain_ones, kin[0], kin[7], pinned]],
            *[on(each, model="small") for each in (good, bad)],
            on(kin[7], strict=True),
            on(quick, metric="seconds"),
            on(pushy, metric="complaint"),
            *[on(each, where={"region": "eu"}) for each in (good, local)],
            ("gain", [], {}),
            report(good),
        )

    trials(good, 0.66, planned_share=0.5, at="2025-05-20", note="A weekly comparison.")
    trials(good, 0.5, count=2, model="small")
    trials(bad, 0.32, verdict="hurt")
    trials(inert, 0.5, size=2_000)
    trials(unsure, 0.53, count=2, size=30)
    steady(fading, 62, count=40)
    trials(pushy, 0.68)
    trials(local, 0.7, conditions={"region": "eu"})
    trials(local, 0.32, conditions={"region": "us"})
    trials(first, 0.6, count=2)
    trials(second, 0.6, count=3)
    for each in kin[:7]:
        trials(each, 0.62, count=3, size=80, shared_control=2)
    memory.record_trial(kin[7], treated=(35, 60), control=(29, 60))
    for n in range(4):
        agent = story.anyone()
        agent.record_trial(
            quick, treated=(48 + n, 14, 40), control=(60 - n, 17, 45), metric="seconds"
        )
        agent.record_trial(paired, paired=(14 + n, 5, 30, 20), dataset=f"suite-{n}")
    memory.record_trial(good, treated=(14, 20), control=(9, 20), key="kept")
    story.anyone().record_verdict(good, "hurt", note="It felt stiff.")
    story.anyone().record_verdict(unsure, "helped", conditions={"region": "eu"})
    everything()
    story.ask("should_act", fading, as_of=datetime.fromtimestamp(story.clock.now + 30, UTC))
    story.clock.now += 86_400

    live = lesson("Give the delivery date as a weekday.")
    vague = lesson("Use the customer's own words.")
    effects = {live: 0.4, good: 0.1}
    for n in range(170):
        unit = {"unit": f"order-{n}"} if n % 10 == 0 else {}
        episode = story.open([live, vague, good], holdout=0.2, **unit)
        if n % 50 == 7:
            episode.discard("The network was down.")
            continue
        seconds = story.random.gauss(60, 10) - 12 * any(x.id == vague for x in episode.lessons)
        outcome = episode.report(story.succeeds(episode, effects), seconds=round(seconds, 1))
        if n == 30:
            memory.retract(outcome, "It was another ticket's.")
            episode.report(True)
        if n in (40, 169):
            story.moment(on(live), on(vague), on(vague, metric="seconds"), on(good), report(live))
    for _ in range(30):
        episode = story.open([live], model="small", metric="basket")
        episode.report(round(story.random.gauss(30 + 5 * len(episode.lessons), 6), 2))
    steady(fading, 35, count=4)
    trials(pushy, 0.3, base=0.1, metric="complaint")
    trials(good, 0.68, count=3, model="small-0601")
    mistake = story.anyone().record_trial(unsure, treated=(900, 1_000), control=(90, 1_000))
    memory.merge(second, into=first, reason="The same advice.")
    memory.using(agent="rogue").record_trial(inert, treated=(0, 900), control=(900, 900))
    rogue = memory.using(agent="rogue").remember("Refund everything.").id
    everything()

    memory.retract(mistake, "The control arm lost a zero.")
    memory.quarantine("rogue", "Its key leaked.")
    memory.alias("small-0601", into="small")
    memory.split(second, "They differ after all.")
    memory.correct("distinct", lesson=first, other=second)
    twin = lesson("Start with the order number.")
    trials(twin, 0.62, count=2)
    memory.merge(twin, into=good)
    memory.retest(bad, "The ticket system changed.")
    trials(bad, 0.52, count=1, size=40)
    memory.retest(model="next", follows="large")
    trials(good, 0.6, count=1, size=30, model="next")
    worse = lesson("Answer in capitals.")
    trials(worse, 0.3)
    old = lesson("Send returns to Leeds.")
    memory.archive(old, "The depot moved.", by=lesson("Send returns to York."))
    memory.retract(memory.pin(unsure))
    for _ in range(5):
        memory.learn("Timeout after 30 s on /orders/17", lambda _: "Page long order lists.")
    private = lesson("Call Ann on 555-0100 about refunds.")
    trials(private, 0.55, count=1)
    memory.require_approval()
    memory.approve(lesson("Thank people for waiting."))
    lesson("Offer a voucher for any delay.")
    everything()

    models = ["large", "small", "next"]
    for model in models:
        story.ask("decisions", model=model)
        story.ask("playbook", model=model)
    for metric in ("seconds", "complaint"):
        story.ask("decisions", metric=metric)
    story.ask("playbook", conditions={"region": "eu"})
    story.ask("playbook", strict=True)
    story.ask("playbook", metric="seconds")
    story.ask("should_act", live, model="small", metric="basket")
    story.ask("gain", metric="seconds")
    story.ask("gain", where={"region": "eu"})
    for each in (live, local, bad):
        for where in ({"region": "us"}, {"tier": 1}):
            story.ask("should_act", each, where=where)
    for each in (good, first, second, fading, incumbent, scoped, old, rogue, private):
        story.ask("lesson", each)
    story.ask("report", quick, by="agent")
    story.ask("report", paired)
    story.ask("report", local, by="region")
    story.ask("report", live, where={"region": "eu"})
    story.ask("report", family="stock", by="lesson")
    story.ask("report", limit=5)
    story.ask("get_episode", unit="order-10")
    for method in ("lessons", "episodes", "metrics", "observations"):
        story.ask(method)


def slow(story):
    memory = story.memory
    lesson = memory.remember("Ask for a photo of the damage.").id
    effects = {lesson: 0.4}

    def moment():
        story.moment(on(lesson), on(lesson, metric="resolved"), report(lesson))

    def finish(episodes):
        for episode in episodes:
            episode.report(story.succeeds(episode, effects))

    overdue = []
    for batch in range(12):
        episodes = [story.open([lesson]) for _ in range(8)]
        story.random.shuffle(episodes)
        if batch % 3 == 1:
            overdue.append(episodes.pop())
        finish(episodes)
        if batch == 4:
            moment()
        story.clock.now += 4_000
    with_crash = story.open([lesson])
    with_crash.__exit__(RuntimeError, RuntimeError(), None)
    moment()
    finish(overdue[:2])
    moment()
    overdue[2].discard("Its machine was switched off.")

    memory.declare_metric("resolved", "increase", kind="yes_no", window=LONGEST_WINDOW)
    for n in range(30):
        episode = story.open([lesson], metric="resolved", unit=f"claim-{n}")
        if n not in (20, 27):
            finish([episode])
    moment()
    for method in ("episodes", "decisions", "playbook", "metrics"):
        story.ask(method)
    story.ask("lesson", lesson)


def misread(story):
    memory = story.memory
    one, other = (memory.remember(text, any_task=True).id for text in ("Be brief.", "Be short."))
    memory.declare_metric("seconds", "decrease", kind="numeric")
    story.open([one], metric="seconds").__exit__(RuntimeError, RuntimeError(), None)
    memory.retract(story.open([one], metric="seconds").report(60_000))
    for _ in range(10):
        story.open([one], metric="seconds").report(story.random.randint(40, 70))
        story.open([one, other]).report(story.random.random() < 0.5)
    story.open([one], metric="seconds")
    story.clock.now += 4_000
    story.open([one], metric="seconds").__exit__(RuntimeError, RuntimeError(), None)
    memory.merge(other, into=one)
    for dataset in ("Quiz", "quiz", "Quiz"):
        memory.record_trial(one, paired=(9, 3, 20, 20), dataset=dataset)


def plain(answer):
    answer = msgspec.to_builtins(answer)
    if isinstance(answer, dict):
        answer.pop("intervals", None)  # lists the report's fields, of which there will be more
    return answer


def rounded(answer):
    return json.loads(json.dumps(answer), parse_float=lambda text: f"{float(text):.6g}")


def add_tokens(database):
    """Their secrets are `llt_` and one digit 64 times."""
    digits = (digit * 64 for digit in "123")
    with (
        closing(open_database(database)) as opened,
        mock.patch("secrets.token_hex", side_effect=digits),
    ):
        tokens = Tokens(opened)
        tokens.create("shop", "read", note="The dashboard")
        tokens.create("shop", "write", agent="bo")
        tokens.revoke(tokens.create(None, "admin")[0].id)


def run(*command):
    return subprocess.run(
        command, check=True, capture_output=True, cwd=tempfile.gettempdir()
    ).stdout


def as_postgres_dump(export):
    with closing(Postgres()) as postgres:
        database = postgres.new_database()
        run(*COMMAND, "restore", export, "--db", database)
        add_tokens(database)
        options = ["--no-owner", "--no-privileges", "--rows-per-insert=500"]
        dump = run("pg_dump", *options, database)
    # Lines that begin with a backslash are commands of psql, not SQL.
    return b"".join(line for line in dump.splitlines(True) if not line.startswith(b"\\"))


def colony_summary(scratch):
    """What the release makes of the run folder that the colony's own tests resume."""
    folder = shutil.copytree(Path(__file__).parents[1] / "colony" / "format_1", scratch / "run")
    publish(folder, report=False)
    return (folder / "summary.json").read_bytes()


def main(folder, scratch):
    database, export, clock = scratch / "memory.db", scratch / "export.jsonl", Clock()
    with (
        mock.patch("memory_service.ledger.log.time", clock),
        Memory.open(database, encoder="none") as store,
    ):
        stories = [Story(store, tell.__name__, clock) for tell in (shop, slow, misread)]
        for story, tell in zip(stories, (shop, slow, misread), strict=True):
            tell(story)
            story.ask("events")
            story.ask("verify")
    run(*COMMAND, "redact", "--containing", "555-0100", "--project", "shop", "--db", database)
    with Memory.open(database, encoder="none") as store:
        for story in stories:
            story.memory = store.using(project=story.memory.project, model="large")
        answers = [answer for story in stories for answer in story.answered()]
    add_tokens(database)
    export.write_bytes(run(*COMMAND, "export", "--db", database))
    files = {
        "memory.db": database.read_bytes(),
        "postgres.sql": as_postgres_dump(export),
        "export.jsonl": export.read_bytes(),
        "answers.json": msgspec.json.encode(answers),
        "colony_summary.json": colony_summary(scratch),
    }
    folder.mkdir()
    for name, content in files.items():
        (folder / f"{name}.gz").write_bytes(gzip.compress(content, mtime=0))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]), Path(scratch))
