"""What a file held when it was last imported, under this path or another."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import PurePosixPath
from typing import NamedTuple

from lessonledger.errors import NotFoundError
from lessonledger.wire.rule_files import RuleFile
from lessonledger.wire.transfers import Import
from memory_service.ledger.facts import FileImported
from memory_service.views import mentions
from memory_service.views.lessons import LessonRecord
from memory_service.views.project import Views

from .pairing import edits, spellings, words

_SOURCES = ("Markdown rules", "ACE playbook")
_PAUSE = 250_000  # microseconds: longer than between two events of one write


class Version(NamedTuple):
    file: int
    path: PurePosixPath
    """Empty once redacted."""
    wordings: list[str]
    numbers: list[int | None]


def latest_versions(views: Views) -> dict[int, Version]:
    """Of the files that still hold rules."""
    versions = {}
    for seq in mentions.seqs(views.log, [mentions.FILES], 0, views.log.head.seq):
        _, _, fact, prose, *_ = views.log[seq]
        assert isinstance(fact, FileImported)
        path = PurePosixPath(prose.text or "")
        versions[fact.file] = Version(fact.file, path, fact.wordings, fact.numbers)
    return {file: version for file, version in versions.items() if version.wordings}


class History:
    """Matches each file of a request with at most one that the project knows."""

    def __init__(self, views: Views, request: Import) -> None:
        self._views = views
        self._missing = set(map(PurePosixPath, request.missing))
        self.others = latest_versions(views)
        """The known files that the request does not concern."""
        self.earlier: dict[int, Version] = {}
        """By the position of a file in the request."""
        views.lessons.load(id for version in self.others.values() for id in version.wordings)
        files = [(index, file) for index, file in enumerate(request.files) if file.tracked]
        by_path = {version.path: version for version in self.others.values()}
        for index, file in files:
            if version := by_path.pop(PurePosixPath(file.replaces or file.path), None):
                self.earlier[index] = self.others.pop(version.file)
            elif file.replaces and PurePosixPath(file.path) not in by_path:
                raise NotFoundError(f"`replaces` {file.replaces!r} is no file that was imported")
        for index, file in files:
            version = by_path.get(PurePosixPath(file.path))
            if index not in self.earlier and (version := version or self._likeliest(file)):
                self.earlier[index] = self.others.pop(version.file)
        self.dropped = [self.others.pop(each.file) for each in list(self._dropped(request))]
        """Files that are gone from the request's folder, or whose path another has taken."""

    def _likeliest(self, file: RuleFile) -> Version | None:
        """One that no longer exists, or whose path was redacted, and that was mostly alike."""
        path = PurePosixPath(file.path)
        shares = {
            version.file: self._share(version, file)
            for version in self.others.values()
            if not version.path.name
            or (version.path in self._missing and _is_near(version.path, path))
        }
        best = max(shares, key=shares.__getitem__, default=None)
        return self.others[best] if best is not None and shares[best] > 0.5 else None

    def _share(self, version: Version, file: RuleFile) -> float:
        """How much of a version the file still has. Edits count only beside as much unchanged."""
        old = [r for id in dict.fromkeys(version.wordings) if (r := self._views.lessons[id]).text]
        if skills := {rule.skill.name for rule in file.rules if rule.skill}:
            return float(skills == {record.skill for record in old})
        texts = {words(rule.text) for rule in file.rules}
        changed = [record for record in old if words(record.text) not in texts]
        if not old or 2 * len(changed) > len(old):
            return 0
        unchanged = {words(record.text) for record in old}
        fresh = [rule for rule in file.rules if words(rule.text) not in unchanged]
        return 1 - (len(changed) - len(edits(changed, fresh))) / len(old)

    def _dropped(self, request: Import) -> Iterator[Version]:
        paths = {PurePosixPath(request.files[index].path) for index in self.earlier}
        folders = [PurePosixPath(request.folder)] if request.folder else []
        for index, version in self.earlier.items() if request.folder else ():
            # The same folder in an earlier checkout.
            path, depth = PurePosixPath(request.files[index].path), len(folders[0].parts)
            if (inner := path.parts[depth:]) and version.path.parts[-len(inner) :] == inner:
                folders.append(PurePosixPath(*version.path.parts[: -len(inner)]))
        places = set(folders)
        for version in self.others.values():
            is_gone = version.path in self._missing and not places.isdisjoint(version.path.parents)
            if is_gone or version.path in paths:
                yield version


def _is_near(old: PurePosixPath, new: PurePosixPath) -> bool:
    return old.name == new.name or old.parent == new.parent


def is_unfiled(record: LessonRecord) -> bool:
    """Whether release 0.1 imported it, which noted no file, and no file has claimed it since."""
    return not record.in_file and record.metadata.get("source") in _SOURCES


def unfiled_imports(views: Views) -> list[list[LessonRecord]]:
    """The rules of release 0.1, in the writes that brought them."""
    records = [
        record
        for record in sorted(views.lessons.all_incumbents(), key=lambda record: record.seq)
        if is_unfiled(record)
    ]
    writes = [records[:1]] if records else []
    for before, record in pairwise(records):
        if record.at - before.at > _PAUSE:
            writes.append([])
        writes[-1].append(record)
    return writes


def imports_of(file: RuleFile, writes: Sequence[list[LessonRecord]]) -> list[LessonRecord]:
    """The rules of those writes that seem to have come from this file."""
    if not (writes and file.tracked):
        return []
    whole = "".join(words(line) for rule in file.rules for line in (*rule.context, rule.text))

    def share(write: list[LessonRecord]) -> float:
        gone = [r for r in write if not any(each in whole for _, each in spellings(r.text))]
        return 1 - (len(gone) - len(edits(gone, file.rules))) / len(write)

    shares = [share(write) for write in writes]
    best = max(shares)
    kept = (w for w, s in zip(writes, shares, strict=True) if s > 0.5 or s == best > 0.3)
    return [record for write in kept for record in write]
