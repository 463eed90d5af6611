"""`python -m tests.manual.generate` brings the manual's generated tables up to date.

Each stands between `<!-- generated: NAME -->` and `<!-- end -->`, and is made by `TABLES[NAME]`.
"""

import ast
import inspect
import re
from itertools import pairwise
from typing import get_args

import click
import msgspec

import lessonledger
from lessonledger import Episode, Memory, methods
from lessonledger.steps import method
from memory_service.cli import main
from memory_service.cli.commands import correct
from memory_service.mcp.tools import TOOLS
from memory_service.service.dispatch import HANDLERS
from memory_service.settings import PREFIX, Settings
from tests.shared_data import REPOSITORY

REFERENCE = REPOSITORY / "docs" / "reference"
BLOCK = re.compile(r"(<!-- generated: (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)
COMMON = ("--db", "--url", "--project", "--json")
"""Options that mean the same in every command, and that the page describes once."""


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    escaped = ([cell.replace("|", r"\|") for cell in line] for line in lines)
    return "".join(f"| {' | '.join(line)} |\n" for line in escaped)


def one_line(text):
    return " ".join((text or "").split())


def summary(thing):
    text = one_line(inspect.getdoc(thing))
    assert text, f"{thing.__qualname__} needs a docstring, which the manual shows"
    return text


def code(names):
    return ", ".join(f"`{name}`" for name in names)


def all_commands(group=main, path=()):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        if isinstance(command, click.Group):
            yield from all_commands(command, (*path, name))
        else:
            yield (*path, name), command


def options_of(command):
    return [each for each in command.params if isinstance(each, click.Option) and not each.hidden]


def usage(path, command):
    pieces = command.collect_usage_pieces(click.Context(command))
    return one_line(" ".join((*path, *pieces)).replace("[OPTIONS]", ""))


def option_item(option):
    context = click.Context(main)
    flags, _ = option.get_help_record(context)
    notes = option.get_help_extra(context)
    meaning = [
        option.help,
        "Required." if option.required else "",
        "Repeatable." if option.multiple else "",
        f"Default: {notes['default']}." if "default" in notes else "",
    ]
    flags = re.sub(r" (TEXT|INTEGER|FLOAT)( RANGE)?$", "", flags)
    return f"- `{flags}`: {one_line(' '.join(filter(None, meaning)))}\n"


def commands():
    sections = []
    for path, command in all_commands():
        if command in correct.command.commands.values():
            continue
        own = [each for each in options_of(command) if each.opts[0] not in COMMON]
        common = [flag for flag in COMMON if any(flag in x.opts for x in options_of(command))]
        takes = f" Takes {code(common)}." if common else ""
        sections.append(
            f"### {' '.join(path)}\n\n`{usage(path, command)}`: {one_line(command.help)}{takes}\n"
            + ("\n" + "".join(map(option_item, own)) if own else "")
        )
    return "\n".join(sections)


def corrections():
    rows = []
    for path, command in all_commands(correct.command):
        flags = [x.opts[0] for x in options_of(command)]
        own = "".join(f" [{x}]" for x in flags if x not in (*COMMON, "--agent", "--reason"))
        rows.append([f"`{usage(path, command)}{own}`", one_line(command.help)])
    return table(["`lessonledger correct`", "Does"], rows)


def signature(function):
    """Its parameters' names, with the defaults that say something."""
    names = []
    for each in list(inspect.signature(function).parameters.values())[1:]:
        is_keyword = each.kind in (each.KEYWORD_ONLY, each.VAR_KEYWORD)
        if each.kind is each.VAR_KEYWORD and not get_args(each.annotation):
            names.append(f"**{each.name}")
            continue
        if is_keyword and "*" not in names:
            names.append("*")
        if each.kind is each.VAR_KEYWORD:
            names += get_args(each.annotation)[0].__annotations__
        elif type(each.default) in (int, float) or each.default is True:
            names.append(f"{each.name}={each.default}")
        else:
            names.append(each.name if is_keyword or each.default is each.empty else f"{each.name}?")
    return ", ".join(names)


def method_rows(owner):
    for name, member in vars(owner).items():
        is_method = isinstance(member, method | classmethod) or inspect.isfunction(member)
        if is_method and not name.startswith("_"):
            function = getattr(member, "__func__", None) or member.__get__(None, owner)
            yield [f"`{name}({signature(function)})`", summary(function)]


def python_methods():
    sections = [
        (
            "Episodes, audits and the connection.",
            [*method_rows(Memory), *method_rows(Memory.__base__)],
        )
    ]
    sections += [
        (summary(inspect.getmodule(owner)), [*method_rows(owner)])
        for owner in Memory.__mro__
        if owner.__module__.startswith(methods.__name__)
    ]
    return "\n".join(
        f"**{about}**\n\n{table(['Method', 'Does'], rows)}" for about, rows in sections
    )


def episode_methods():
    return table(["Method", "Does"], method_rows(Episode.__base__))


def errors():
    kinds = [getattr(lessonledger, name) for name in lessonledger.__all__ if name.endswith("Error")]
    rows = (
        [f"`{x.__name__}`", str(x.status) if x.status != 500 else "", summary(x)] for x in kinds
    )
    return table(["Error", "HTTP status", "Meaning"], rows)


def operations():
    rows = [
        [
            f"`{each.method} {each.path if each.in_project else each.route}`",
            handler.right,
            each.summary,
        ]
        for each, handler in HANDLERS.items()
    ]
    return table(["Route", "Right", "Does"], rows)


def tools():
    rows = []
    for name, tool in TOOLS.items():
        fields = [x.name + ("" if x.required else "?") for x in msgspec.structs.fields(tool)]
        rows.append([f"`{name}`", summary(tool).partition(". ")[0] + ".", code(fields)])
    return table(["Tool", "Does", "Arguments"], rows)


def settings():
    body = ast.parse(inspect.getsource(Settings)).body[0].body
    about = {a.target.id: b.value.value for a, b in pairwise(body) if isinstance(b, ast.Expr)}
    rows = [
        [
            code([x.name]),
            code([PREFIX + x.name.upper()]),
            str(x.default or ""),
            one_line(about[x.name]),
        ]
        for x in msgspec.structs.fields(Settings)
    ]
    return table(["Keyword", "Variable", "Default", "Meaning"], rows)


def variables():
    names = {x.envvar for _, each in all_commands() for x in options_of(each) if x.envvar}
    return code(sorted(names)) + ".\n"


TABLES = {
    each.__name__: each
    for each in (
        commands,
        corrections,
        python_methods,
        episode_methods,
        errors,
        operations,
        tools,
        settings,
        variables,
    )
}


def regenerated(text):
    return BLOCK.sub(lambda block: f"{block[1]}{TABLES[block[2]]()}{block[3]}", text)


if __name__ == "__main__":
    for page in REFERENCE.glob("*.md"):
        page.write_text(regenerated(page.read_text()))
