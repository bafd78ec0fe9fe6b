#!/usr/bin/env python3
"""Usage: generate.py TEMPLATE PROGRAM VERSION BUILTIN

Prints a man page. @COMMANDS@ in the template comes from the program's --help, @KEYS@ from its schema and @LISTS@
from the source file BUILTIN, so the page says what the tables say.
"""
import json
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

COMMAND = re.compile(r"^  ([a-z]\S*) +\S", re.MULTILINE)
FLAG = re.compile(r"^  (?:(-.),|   ) (--\S+) (\S*) +(.*)", re.MULTILINE)
LISTS = {
    "system_folders": "Shown read-only",
    "toolchain_folders": "Toolchains, below the home",
    "toolchain_variables": "Variables that name more of them",
    "package_caches": "Caches and installed programs, below the home",
    "home_variables": "Variables that move a folder of the home",
    "credential_stores": "Hidden below the home, unless named",
    "cache_folders": "Writable in memory, in a read-only home",
    "home_startup_files": "Read-only, in a writable home",
    "home_program_settings": "Read-only, where a link in the home leads to them",
    "project_startup_files": "Protected, at the top of each writable folder",
    "hook_manager_files": "Protected, in a checkout with a hook",
}


def output(*argv: str) -> str:
    return subprocess.run(argv, stdout=subprocess.PIPE, text=True, check=True).stdout


def roff(text: str) -> str:
    text = text.replace("\\", r"\e").replace("-", r"\-").replace("~", r"\(ti").replace("'", r"\(aq")
    return r"\&" + text if text.startswith(".") else text


def flags(help_text: str) -> Iterator[str]:
    for letter, name, value, text in FLAG.findall(help_text):
        spellings = ", ".join(rf"\fB{roff(spelling)}\fR" for spelling in (letter, name) if spelling)
        yield from (".TP", spellings + (rf" \fI{roff(value)}\fR" if value else ""), roff(text))


def commands(program: str) -> Iterator[str]:
    """A group of flags that several commands share is listed once, under the first, as is a command."""
    overview = output(program, "--help")
    listed_under: dict[str, str] = {}
    yield from flags(overview)
    names_left = list(dict.fromkeys(["run", *COMMAND.findall(overview)]))
    summaries = set()
    for name in names_left:
        usage, summary, *groups = output(program, *name.split(), "--help").strip().split("\n\n")
        if members := COMMAND.findall(summary):
            names_left += [f"{name} {member}" for member in members]
            summary, groups = f"COMMAND is one of {', '.join(members)}", []
        elif " " in name and summary in summaries:
            continue
        summaries.add(summary)
        yield from (f".SS {roff(name)}", rf"\fB{roff(usage.removeprefix('Usage: ').strip())}\fR", ".PP",
                    roff(summary.rstrip(".") + "."))
        for group in groups:
            names = [flag[1] for flag in FLAG.findall(group)]
            first = listed_under.setdefault(group.rstrip(), name)
            if first == name or len(names) < 5:
                yield from flags(group)
            else:
                yield from (".PP", rf"As for \fB{roff(first)}\fR: {roff(', '.join(names))}.")


def keys(schema: dict[str, Any], prefix: str = "") -> Iterator[str]:
    for name, key in schema["properties"].items():
        choices = f" One of: {', '.join(key['enum'])}." if "enum" in key else ""
        is_list = "items" in key and "properties" not in key
        yield from (".TP", rf"\fB{roff(prefix + name)}\fR" + (" (list)" if is_list else ""),
                    roff(f"{key['description']}.{choices}"))
        if "properties" in key:
            yield from keys(key, f"{prefix}{name}.")
        elif "properties" in key.get("items", {}):
            yield from keys(key["items"], f"{prefix}{name}[].")


def lists(source: str) -> Iterator[str]:
    tables = dict(re.findall(r"(\w+)\[\] = \{(.*?)\};", source, re.DOTALL))
    for name, title in LISTS.items():
        names = re.findall(r'\{ "(.*?)"', tables[name]) or re.findall(r'"(.*?)"', tables[name])
        yield from (".TP", f".B {roff(title)}", roff(" ".join(dict.fromkeys(names))))


def main(template: str, program: str, version: str, builtin: str) -> None:
    page = Path(template).read_text().replace("@VERSION@", version)
    if "@COMMANDS@" in page:
        page = page.replace("@COMMANDS@", "\n".join(commands(program)))
    if "@KEYS@" in page:
        page = page.replace("@KEYS@", "\n".join(keys(json.loads(output(program, "schema")))))
    page = page.replace("@LISTS@", "\n".join(lists(Path(builtin).read_text())))
    sys.stdout.write(page)


if __name__ == "__main__":
    main(*sys.argv[1:])
