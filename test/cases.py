"""Expands the cases of a file of kernels, and checks that each gives the findings it expects.

`// -----` separates the kernels. docs/rule-tests.md says how one kernel serves several cases.
"""

import argparse
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

SEPARATOR = "// -----\n"
REVERSED = "reversed"
# A case's name and title, and the indented comments that continue them.
HEADING = re.compile(r"^// \[([\w-]+)\] .*\n(?://  .*\n)*", re.M)
ALSO_REVERSED = re.compile(r"^// ALSO-REVERSED(?:: (.*))?\n", re.M)
PREFIX = re.compile(r"( *)\[(except )?([a-z][\w-]*(?:, [\w-]+)*)\] (.*\n?)")


@dataclass(frozen=True)
class Case:
    """`line` is that of its heading, or else of the start of its kernel."""

    name: str
    line: int
    text: str
    is_reversed: bool


def require_known(names, known):
    if unknown := set(names) - set(known):
        raise ValueError(f"no case is called {', '.join(sorted(unknown))}")


def select(line, chosen, known):
    """Returns the line without its prefixes, or nothing if one of them leaves it out."""
    if not (prefixed := PREFIX.fullmatch(line)):
        return line
    indent, excepts, listed, rest = prefixed.groups()
    names = listed.split(", ")
    require_known(names, known)
    selected = select(indent + rest, chosen, known)
    return selected if chosen.isdisjoint(names) == bool(excepts) else ""


def instantiate(kernel, name, is_reversed, known):
    text = HEADING.sub(lambda heading: heading[0] if heading[1] == name else "", kernel)
    chosen = {name, REVERSED} if is_reversed else {name}
    text = "".join(select(line, chosen, known) for line in text.splitlines(keepends=True))
    given = " ".join(re.findall(r"^// +WITH (.*)", text, re.M))
    for parameter, value in re.findall(r"(\w+)=(\S+)", given):
        text = text.replace(f"${{{parameter}}}", value)
    if missing := re.search(r"\$\{[a-z]\w*\}", text):
        raise ValueError(f"the case {name} gives no value to {missing[0]}")
    return text


def expand(kernel, first_line):
    headings = [
        (heading[1], first_line + kernel.count("\n", 0, heading.start()))
        for heading in HEADING.finditer(kernel)
    ] or [("kernel", first_line)]
    names = [name for name, _ in headings]
    if len({*names, REVERSED}) <= len(names):
        raise ValueError(f"each case needs a name of its own, other than '{REVERSED}'")
    twice, known = [], names
    if also := ALSO_REVERSED.search(kernel):
        twice, known = also[1].split(", ") if also[1] else names, [*names, REVERSED]
        require_known(twice, names)
    return [
        Case(name, line, instantiate(kernel, name, is_reversed, known), is_reversed)
        for name, line in headings
        for is_reversed in ([False, True] if name in twice else [False])
    ]


def read_cases(path):
    cases, line = [], 1
    for kernel in path.read_text().split(SEPARATOR):
        try:
            cases += expand(kernel, line)
        except ValueError as error:
            raise ValueError(f"{path}:{line}: {error}") from None
        line += kernel.count("\n") + 1
    return cases


def read_programs(path):
    """The text of each case, once."""
    return [case.text for case in read_cases(path) if not case.is_reversed]


def verify(tool, cases, target, flags):
    """Returns the command and its complaints, or nothing. The cases share their schedule."""
    target.write_text(SEPARATOR.join(case.text for case in cases))
    command = [str(tool), str(target), "--interpret", "--split-input-file", "--verify-diagnostics"]
    command += [*flags, *[f"--replay={REVERSED}"] * cases[0].is_reversed]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    return f"{' '.join(command)}\n{done.stderr}" if done.returncode else ""


def list_failures(tool, path, folder, flags):
    """Runs all cases at once. After a failure it runs each alone, from a file in `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    cases, failures = read_cases(path), []
    for is_reversed in (False, True):
        batch = [case for case in cases if case.is_reversed == is_reversed]
        suffix = f".{REVERSED}" * is_reversed
        # Findings may quote the file's name.
        target = folder / f"{path.stem}{suffix}.mlir"
        if not batch or not (together := verify(tool, batch, target, flags)):
            continue
        alone = []
        for case in batch:
            target = folder / f"{case.line}.{case.name}{suffix}.mlir"
            if complaint := verify(tool, [case], target, flags):
                when = " when reversed" * is_reversed
                alone.append(f"{path}:{case.line}: [{case.name}] fails{when}:\n{complaint}")
        failures += alone or [together]
    return failures


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("folder", type=Path, help="where the expanded cases are written")
    parser.add_argument("flags", nargs=argparse.REMAINDER, help="for mgpu-opt")
    arguments = parser.parse_args()
    failures = list_failures("mgpu-opt", arguments.file, arguments.folder, arguments.flags)
    sys.exit("\n".join(failures) or None)
