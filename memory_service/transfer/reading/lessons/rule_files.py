"""From a rule file, an ACE playbook or a skill to the file that an import takes."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path

import msgspec

from lessonledger.wire.lessons import SkillFiles
from lessonledger.wire.rule_files import NewRule, RuleFile, RuleText
from lessonledger.wire.transfers import IMPORT_AGENT
from memory_service.transfer.playbook_file import has_playbook, take_playbooks

from ..results import ReadError, Reading, quoted, read_each
from ..text import fitting, plain
from . import ace_playbook
from .documents import Rule, lines_in, parse
from .entries import authorship, unused_options
from .skills import Skill, is_skill_file, read_skill

MAX_RULE_FILE_BYTES = 5_000_000
MAX_SKILL_BYTES = 20_000_000
NESTED_NAMES = ("AGENTS.md", "AGENTS.override.md", "CLAUDE.md", "CLAUDE.local.md", "GEMINI.md")
SETTINGS_FOLDERS = (
    ".agents",
    ".claude",
    ".clinerules",
    ".codex",
    ".cursor",
    ".gemini",
    ".github",
    ".kiro",
    ".windsurf",
)
_CONFLICT = re.compile(r"^<{7} .*\n(?:(?!<{7}|```).*\n)*?>{7} .*$(?!\n```)", re.MULTILINE)
_INCLUDE = re.compile(r"(?:[-*+] +)?@(\S*[./]\S*\w)")


def read_rules(path: Path, defaults: Mapping[str, str]) -> Reading:
    reading = new_reading(defaults)
    add_file(reading, path, defaults)
    if not (reading.items or any(map(str.strip, lines_in(path.read_bytes())))):
        raise ReadError("The file is empty. To remove all its rules, leave a heading in it.")
    for line, name in includes(path):
        reading.warnings.append(f"line {line} includes {quoted(name)}. Import that file too.")
    return reading


def new_reading(defaults: Mapping[str, str]) -> Reading:
    return Reading("lessons", "", unused_options(defaults))


def add_file(
    reading: Reading, path: Path, defaults: Mapping[str, str], folder: Path | None = None
) -> None:
    """`folder` is the one that is being imported, if any."""
    if path.stat().st_size > MAX_RULE_FILE_BYTES:
        raise ReadError(f"A rule file may have {MAX_RULE_FILE_BYTES // 10**6} MB. Split this one.")
    name = f"{path.relative_to(folder).as_posix()}, " if folder else ""
    if is_skill_file(path):
        skill = read_skill(path)
        kind, rules = "skill", {1: _skill_rule(skill, whole=bool(folder) or skill.owns_folder)}
    else:
        kind, rules = _rules(path, folder, lambda warning: reading.warnings.append(name + warning))
    read_each(rules.items(), _check)
    for line, rule in rules.items():
        reading.add(f"{name}line {line}", rule)
    reading.files.append(_file(path if folder else location(path), rules.values(), defaults))
    reading.format = ", ".join(dict.fromkeys(filter(None, [*reading.format.split(", "), kind])))


def as_file(path: Path, rules: Iterable[Rule], agent: str = IMPORT_AGENT) -> RuleFile:
    """For `import_items`: these rules of the document at this path."""
    above = _subfolder(path, None)
    return _file(location(path), (_new_rule(rule, above) for rule in rules), {"agent": agent})


def skill_file(skill: Skill, agent: str = IMPORT_AGENT) -> RuleFile:
    return _file(location(skill.file), [_skill_rule(skill, whole=True)], {"agent": agent})


def includes(path: Path) -> Iterator[tuple[int, str]]:
    """The lines that only name another file, as `@docs/style.md` does."""
    lines = [] if is_skill_file(path) else lines_in(path.read_bytes())
    named = {
        n: found[1] for n, x in enumerate(lines, 1) if (found := _INCLUDE.fullmatch(x.strip()))
    }
    for rule in parse(path.read_bytes()).rules if named else ():
        for line in range(rule.line, rule.last_line + 1):
            named.pop(line, None)
    return iter(named.items())


def location(path: Path) -> Path:
    """Absolute. The file's own name stays, even if it is a link."""
    return path.absolute().parent.resolve() / path.name


def _file(path: Path, rules: Iterable[NewRule], defaults: Mapping[str, str]) -> RuleFile:
    return RuleFile(path=path.as_posix(), rules=list(rules), **authorship(defaults))


def _rules(
    path: Path, folder: Path | None, warn: Callable[[str], None]
) -> tuple[str, dict[int, NewRule]]:
    lines = [plain(line) for line in lines_in(path.read_bytes())]
    text = "\n".join(lines)
    if conflict := _CONFLICT.search(text):
        line = text.count("\n", 0, conflict.start()) + 1
        raise ReadError(f"line {line}: a merge conflict begins here. Resolve it first.")
    if not has_playbook(text) and ace_playbook.is_playbook(text):
        return ace_playbook.SOURCE, ace_playbook.read_playbook(lines, warn)
    pasted, rest = take_playbooks(lines)
    above = _subfolder(path, folder)
    rules = {rule.line: _new_rule(rule, above) for rule in parse("\n".join(rest).encode()).rules}
    for line, lesson in pasted.items():
        rules[line] = NewRule(text=lesson.text, context=[*lesson.context], number=lesson.number)
    return "Markdown rules", dict(sorted(rules.items()))


def _new_rule(rule: Rule, above: list[str]) -> NewRule:
    context = [*above, *rule.context]
    return NewRule(text=rule.text, context=context, number=rule.number, keep=rule.keep)


def _subfolder(path: Path, folder: Path | None) -> list[str]:
    """Agents apply a subfolder's rule files only to the work in that folder."""
    parents = location(path).parents
    checkout = next((p for p in parents if (p / ".git").exists() and p != Path.home()), None)
    root = checkout or (folder and folder.resolve())
    if root is None or root not in parents:
        return []
    parts = parents[0].relative_to(root).parts
    settings = next((n for n, part in enumerate(parts) if part in SETTINGS_FOLDERS), None)
    inner = parts[:settings] if settings is not None or path.name in NESTED_NAMES else ()
    return [f"# Only for files in `{'/'.join(inner)}/`"] if inner else []


def _skill_rule(skill: Skill, *, whole: bool) -> NewRule:
    paths = list(skill.files(whole=whole))
    if sum(path.stat().st_size for path in paths) > MAX_SKILL_BYTES:
        raise ReadError(f"The skill's files are over {MAX_SKILL_BYTES // 10**6} MB. Remove some.")
    files, binaries = {}, {}
    for path in paths:
        name = "SKILL.md" if path == skill.file else path.relative_to(skill.folder).as_posix()
        data = path.read_bytes()
        text = data.decode(errors="replace")
        if "\0" in text or text.encode() != data:
            binaries[name] = data
        else:
            files[name] = text
    try:
        return NewRule(
            text=skill.text, skill=SkillFiles(name=skill.name, files=files, binaries=binaries)
        )
    except ValueError as problem:
        raise ReadError(f"{problem}. Rename it.") from None


def _check(numbered: tuple[int, NewRule]) -> None:
    line, rule = numbered
    try:
        fitting(rule.text, RuleText)
        msgspec.convert(msgspec.to_builtins(rule), NewRule)
    except msgspec.ValidationError as problem:
        raise ReadError(f"line {line}: {problem}.") from None
    except ValueError as problem:
        raise ReadError(f"line {line}: {quoted(rule.text)} {problem}.") from None
