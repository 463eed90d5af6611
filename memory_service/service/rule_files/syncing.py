"""One import of rule files: each rule is found or written, and those that have gone are retired."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import msgspec
from msgspec import structs

from lessonledger.errors import InvalidInputError
from lessonledger.wire.common import Page, Request, Write
from lessonledger.wire.lessons import NewLesson, Related, Remembered
from lessonledger.wire.rule_files import LIST_RULE_FILES, Change, NewRule, RuleChange, RuleFile
from lessonledger.wire.transfers import IMPORT_AGENT, IMPORT_KEY, Import, Imported
from memory_service.evidence.reasons import counted
from memory_service.ledger.facts import (
    FileImported,
    LessonWritten,
    Pinned,
    Prose,
    Retracted,
    lesson_id,
)
from memory_service.ledger.masking import masked
from memory_service.views import vectors
from memory_service.views.lessons import GIST, LessonRecord, context_key, files_digest
from memory_service.views.project import Views

from ..dispatch import handles
from ..matching.comparison import Comparison, related
from ..matching.neighbours import Identity
from ..project import Project
from ..revisions import Editor
from ..writing import append
from .pairing import edits, fragments, spellings, words
from .versions import History, Version, imports_of, is_unfiled, latest_versions, unfiled_imports

_NAMED = 5
_KEPT = "Its file marks it with <!-- keep -->."
"""The reason on a pin that an import made. It is stored, and tells such pins from a person's."""


@handles(LIST_RULE_FILES, "read")
def list_rule_files(project: Project, _: Request | None = None) -> Page[str]:
    with project.reading() as views:
        paths = (version.path for version in latest_versions(views).values())
        return Page(sorted(str(path) for path in paths if path.name), None)


def import_files(project: Project, request: Import) -> Imported:
    request = structs.replace(request, files=[_as_stored(file) for file in request.files])
    with project.reading() as views:
        unknown = [each for each in _entries(views, request) if each.lesson is None]
    drafts = [NewLesson(text=each.rule.text[:GIST], agent=each.file.agent) for each in unknown]
    comparison = Comparison(project, drafts)
    agent = request.files[0].agent if request.files else IMPORT_AGENT

    def work(views: Views) -> Imported:
        is_admin = project.holder is None or project.holder.right == "admin"
        return _Sync(Editor(views, agent, project.holder), request, comparison).run(is_admin)

    return project.write(work)


def _as_stored(file: RuleFile) -> RuleFile:
    """With secrets masked, so that a rule compares equal to what the log has of it."""
    rules = [
        structs.replace(
            rule,
            text=masked(rule.text),
            context=masked(rule.context),
            skill=rule.skill and structs.replace(rule.skill, files=masked(rule.skill.files)),
        )
        for rule in file.rules
    ]
    return structs.replace(file, path=masked(file.path), rules=rules)


@dataclass
class _FileRule:
    """A rule of the request, and what has been found out about it."""

    item: int
    index: int
    """Of its file."""
    file: RuleFile
    rule: NewRule
    prose: Prose
    lesson: LessonRecord | None = None
    """The wording that it is."""
    parent: LessonRecord | None = None
    is_new: bool = False
    was_known: bool = False
    """Whether the project had it as a lesson before any file did."""

    def find(self, views: Views) -> LessonRecord | None:
        text, archived = self.rule.text, views.rulings.archived
        same = views.lessons.same(text, {}, self.rule.context, files_digest(self.prose))
        # A playbook has only the text of a skill.
        skills = (r for r in views.lessons.with_text(text) if r.skill and r.id not in archived)
        return same or (None if self.rule.skill else next(skills, None))

    @property
    def key(self) -> Write:
        """Outlives a redaction, so that the same file cannot bring the text back."""
        content = (self.rule.text, self.rule.context, files_digest(self.prose))
        return Write(key=IMPORT_KEY + hashlib.sha256(msgspec.json.encode(content)).hexdigest()[:32])


def _entries(views: Views, request: Import) -> list[_FileRule]:
    entries: list[_FileRule] = []
    views.lessons.load_texts(rule.text for file in request.files for rule in file.rules)
    for index, file in enumerate(request.files):
        for rule in file.rules:
            prose = Prose(text=rule.text, context=rule.context, metadata=rule.metadata)
            if skill := rule.skill:
                prose.skill, prose.files, prose.binaries = skill.name, skill.files, skill.binaries
            entries.append(entry := _FileRule(len(entries), index, file, rule, prose))
            entry.lesson = entry.find(views)
    return entries


class _Sync:
    def __init__(self, editor: Editor, request: Import, comparison: Comparison) -> None:
        views = self._views = editor.views
        self._editor, self._request = editor, request
        self._drafts = comparison.drafts_for(views)
        self._entries = _entries(views, request)
        self._history = history = History(views, request)
        self._unfiled = unfiled_imports(views)
        filed = _wordings([*history.earlier.values(), *history.dropped])
        unfiled = (record for file in request.files for record in imports_of(file, self._unfiled))
        self._before = {r.id: r for r in [*(views.lessons[id] for id in filed), *unfiled] if r.text}
        """The wordings that these files held."""
        self._elsewhere = set(_wordings(history.others.values()))
        self._answer = Imported()
        self._start = views.log.head.seq

    def run(self, is_admin: bool) -> Imported:
        self._refuse_empty_file()
        tracked = [entry for entry in self._entries if entry.file.tracked]
        self._find_moved([entry for entry in tracked if entry.lesson is None])
        added = [e for e in tracked if e.lesson is None or not self._was_in_force(e.lesson)]
        left = [r for r in self._unclaimed() if not self._editor.is_retired(r)]
        parts = {r.id: added[n] for r, n in fragments(left, [entry.rule for entry in added])}
        whole = [record for record in left if record.id not in parts]
        for position, parent in edits(whole, [entry.rule for entry in added]).items():
            added[position].parent = parent
        self._views.log.load_keys(entry.key for entry in self._entries if entry.lesson is None)
        done = set[str]()
        for entry in self._entries:
            self._write(entry, done)
        self._pin_marked(tracked, is_admin)
        self._retire(left, parts)
        self._record_files()
        self._answer.lessons = list(self._lessons())
        self._answer.new = sum(entry.is_new for entry in self._entries)
        self._answer.known = len(self._entries) - self._answer.new
        self._answer.notes += self._on_unfiled()
        return self._answer

    def _refuse_empty_file(self) -> None:
        is_news = self._entries or self._before or self._request.folder
        if not is_news and any(file.tracked for file in self._request.files):
            raise InvalidInputError("The file holds no rules: no list item, paragraph or table")

    def _was_in_force(self, lesson: LessonRecord) -> bool:
        if lesson.id in self._before and lesson.in_file:
            return True
        return lesson.incumbent and not self._editor.is_retired(lesson)

    def _unclaimed(self) -> list[LessonRecord]:
        claimed = {entry.lesson.id for entry in self._entries if entry.lesson}
        return [record for id, record in self._before.items() if id not in claimed]

    def _find_moved(self, entries: list[_FileRule]) -> None:
        """A rule whose words have left one place and come to another is the same lesson."""
        taken = self._elsewhere | {entry.lesson.id for entry in self._entries if entry.lesson}
        unfiled = defaultdict[str, list[tuple[str, LessonRecord]]](list)
        for record in (record for write in self._unfiled for record in write):
            for lead_in, text in spellings(record.text):
                unfiled[text].append((lead_in, record))
        placed = set[object]()
        times = Counter(
            text for text, _ in {(words(e.rule.text), tuple(e.rule.context)) for e in entries}
        )
        for entry in (entry for entry in entries if not entry.rule.skill):
            context = entry.rule.context
            free = [
                record
                for record in self._views.lessons.with_text(entry.rule.text)
                if self._is_free(record, is_ambiguous=times[words(entry.rule.text)] > 1)
            ] + [
                record
                for lead_in, record in unfiled.get(words(entry.rule.text), ())
                if (record.id in self._before or any(f"# {t}" in context for t in record.tags))
                and lead_in in words(" ".join(context))
            ]
            free = [record for record in free if record.id not in taken]
            if free and (spot := (words(entry.rule.text), context_key(context))) not in placed:
                entry.lesson = max(free, key=lambda record: self._closeness(record, context))
                taken.add(entry.lesson.id)
                placed.add(spot)

    def _is_free(self, record: LessonRecord, *, is_ambiguous: bool) -> bool:
        """Whether a wording may take a new context: it left a file, or was never in one."""
        if record.in_file:
            return record.id in self._before or self._editor.is_retired(record)
        is_plain = not (record.context or record.scope or record.skill or is_unfiled(record))
        return is_plain and not is_ambiguous and self._editor.has_say_over(record)

    def _closeness(self, record: LessonRecord, context: list[str]) -> tuple[bool, int]:
        over = {*record.context, *(f"# {tag}" for tag in record.tags)}
        return record.id in self._before, len(over.intersection(context))

    def _write(self, entry: _FileRule, done: set[str]) -> None:
        entry.lesson = entry.lesson or entry.find(self._views)
        if entry.lesson is None:
            self._add(entry)
        elif entry.lesson.id in done:  # a repeat, whose first spelling stands
            entry.is_new = entry.lesson.seq > self._start
        elif entry.file.tracked:
            self._update(entry, entry.lesson)
        if entry.lesson:
            done.add(entry.lesson.id)

    def _add(self, entry: _FileRule) -> None:
        views, key = self._views, entry.key
        is_used = views.log.has_key(key)
        if is_used and (first := views.log.already_written(key)) and not first.prose.text:
            return
        id = lesson_id(views.log.head.seq + 1)
        draft = self._drafts.get(Identity.of(entry.rule.text[:GIST], {}))
        fact = self._fact(entry, id)
        if draft:
            fact.related, fact.compared = related(views, draft, id), True
        event = append(views, fact, entry.prose, None if is_used else key)
        if draft:
            vectors.save(views.log, event.seq, draft.encoder, draft.vector)
        entry.lesson, entry.is_new = views.lessons[id], True
        self._note("edited" if entry.parent else "new", entry, entry.parent)

    def _update(self, entry: _FileRule, lesson: LessonRecord) -> None:
        views, rule, was = self._views, entry.rule, structs.replace(lesson)
        has_moved = context_key(lesson.context) != context_key(rule.context)
        entry.is_new = not self._was_in_force(lesson)
        entry.was_known = not (lesson.in_file or is_unfiled(lesson))
        is_respelt = (lesson.text, lesson.context) != (rule.text, tuple(rule.context))
        is_ours = lesson.id in self._before and lesson.id not in self._elsewhere
        restated = has_moved or (is_respelt and is_ours)
        if restated:
            self._editor.require_say_over(lesson)
        if has_moved and (root := views.rulings.root(lesson.id)) != lesson.id:
            self._editor.split(lesson, views.lessons[root])
        if restated or not lesson.incumbent:
            fact = self._fact(entry, lesson.id)
            fact.restated = restated
            key = None if views.log.has_key(entry.key) else entry.key
            append(views, fact, entry.prose, key)
        is_back = entry.is_new and self._editor.is_retired(lesson)
        if is_back:
            self._editor.restore(lesson, "The rule is in a file again.")
        if entry.parent:
            self._note("edited", entry, entry.parent)
        elif entry.is_new:
            self._note("restored" if is_back else "new", entry, None)
        elif has_moved and was.in_file:
            self._note("moved", entry, was)

    def _fact(self, entry: _FileRule, wording: str) -> LessonWritten:
        return LessonWritten(
            agent=entry.file.agent,
            model=entry.file.model,
            lesson=self._views.rulings.root(wording),
            wording=wording,
            incumbent=entry.file.tracked,
            parent=entry.parent.id if entry.parent else None,
        )

    def _note(self, kind: Change, entry: _FileRule, was: LessonRecord | None) -> None:
        self._answer.changes.append(RuleChange(kind, entry.item, was.as_lesson() if was else None))

    def _pin_marked(self, entries: list[_FileRule], is_admin: bool) -> None:
        """Pins the rules that are marked `keep`, and unpins those that have lost the mark."""
        views, agent, root = self._views, self._editor.agent, self._views.rulings.root
        pinned, archived = views.rulings.pinned, views.rulings.archived
        marked = dict.fromkeys(root(e.lesson.id) for e in entries if e.lesson and e.rule.keep)
        new = [id for id in marked if id not in pinned and id not in archived]
        unmarked = {
            id: pinned[id]
            for id in map(root, sorted(self._before.keys() - self._elsewhere))
            if id in pinned and id not in marked and views.log[pinned[id]].prose.reason == _KEPT
        }
        if is_admin:
            for id in new:
                append(views, Pinned(agent=agent, lesson=id), Prose(reason=_KEPT))
            for pin in unmarked.values():
                append(views, Retracted(agent=agent, target=pin), Prose(reason="Its mark is gone."))
        notes = {
            "Pinned, as marked with <!-- keep -->": new,
            "Unpinned, as no longer marked": list(unmarked),
        }
        if not is_admin:
            notes = {"An admin's token is needed to pin or unpin as marked": [*new, *unmarked]}
        self._answer.notes += [f"{what}: {_listed(ids)}." for what, ids in notes.items() if ids]

    def _retire(self, left: list[LessonRecord], parts: dict[str, _FileRule]) -> None:
        views, root = self._views, self._views.rulings.root
        held = {e.lesson.id for e in self._entries if e.lesson and e.file.tracked}
        heirs = {e.parent.id: e.lesson.id for e in self._entries if e.parent and e.lesson}
        heirs |= {id: entry.lesson.id for id, entry in parts.items() if entry.lesson}
        in_use = set(map(root, held | self._elsewhere))
        for record in left:
            if record.id in self._elsewhere:
                path = next(
                    v.path for v in self._history.others.values() if record.id in v.wordings
                )
                self._answer.notes.append(
                    f"{record.id} stays in force, as {path} still has it. If that is an older "
                    "copy of this file, name it with --replaces."
                )
            elif (lesson := views.lessons[root(record.id)]).id not in in_use:
                heir = heirs.get(record.id)
                why = "The rule was edited." if heir else "The rule was removed from its file."
                self._editor.retire(lesson, heir and root(heir), why)
                if record.id in parts:
                    self._note("joined", parts[record.id], record)
                elif heir is None:
                    self._answer.changes.append(RuleChange("removed", None, record.as_lesson()))

    def _record_files(self) -> None:
        views, held = self._views, defaultdict[int, list[tuple[str, int | None]]](list)
        for entry in self._entries:
            held[entry.index] += [(entry.lesson.id, entry.rule.number)] if entry.lesson else []
        for index, file in enumerate(self._request.files):
            old = self._history.earlier.get(index)
            now = (file.path, [id for id, _ in held[index]], [number for _, number in held[index]])
            if old and old.path.name and str(old.path) != file.path:
                self._answer.notes.append(f"{file.path} takes the place of {old.path}.")
            if file.tracked and (now != (str(old.path), *old[2:]) if old else held[index]):
                self._record(old.file if old else views.log.head.seq + 1, file.agent, *now)
        for version in self._history.dropped:
            self._record(version.file, self._editor.agent, str(version.path), [], [])

    def _record(
        self, file: int, agent: str, path: str, wordings: list[str], numbers: list[int | None]
    ) -> None:
        fact = FileImported(agent=agent, file=file, wordings=wordings, numbers=numbers)
        append(self._views, fact, Prose(text=path))

    def _lessons(self) -> Iterator[Remembered | None]:
        views, seen = self._views, set[str]()
        for entry in self._entries:
            if entry.lesson is None:
                yield None
                continue
            lesson = views.lessons[views.rulings.root(entry.lesson.id)]
            views.lessons.load(entry.lesson.related)
            others = [
                Related(id, other.text, relation, context=other.context)
                for id, relation in entry.lesson.related.items()
                if id not in views.rulings.archived and (other := views.lessons[id]).text
            ]
            is_repeat = lesson.id in seen or entry.was_known
            seen.add(lesson.id)
            yield Remembered(
                **structs.asdict(lesson.as_lesson()), duplicate=is_repeat, related=others
            )

    def _on_unfiled(self) -> Iterator[str]:
        archived = self._views.rulings.archived
        left = [r.id for w in self._unfiled for r in w if not r.in_file and r.id not in archived]
        if left and any(file.tracked for file in self._request.files):
            yield (
                f"Release 0.1 imported {counted(len(left), 'more rule')}, still in force: "
                f"{_listed(left)}. Import their files again, or archive them."
            )


def _listed(ids: list[str]) -> str:
    return ", ".join(ids[:_NAMED]) + f" and {len(ids) - _NAMED:,} more" * (len(ids) > _NAMED)


def _wordings(versions: Iterable[Version]) -> list[str]:
    return [id for version in versions for id in version.wordings]
