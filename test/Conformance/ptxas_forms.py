"""Compares mgpu with ptxas on which instructions compile.

The sample has forms from include/mgpu/Ptx/Instructions.def, mutants of them, and immediate
operands around their limits. mgpu gets each as inline PTX in a branch that does not run.
"""

import argparse
import json
import random
import re
import subprocess
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from ptx_operands import DECLARATIONS, IMMEDIATES, complete

ROOT = Path(__file__).resolve().parents[2]
TABLE = (ROOT / "include/mgpu/Ptx/Instructions.def").read_text(encoding="utf-8")
SHARED = (ROOT / "lib/Ptx/Modifiers.def").read_text(encoding="utf-8")
WORDS = dict(re.findall(r'^MGPU_WORDS\((\w+), "(.*)"', SHARED, re.MULTILINE))
ENDS = re.findall(r'^MGPU_END\((\w+), \w+, "(.*)"', SHARED, re.MULTILINE)
FORMS = re.findall(r'^MGPU_FORM\(\w+, "(.*)"', TABLE.split("// PTX 9.1")[0], re.MULTILINE)
ARCHS = ["sm_80", "sm_89", "sm_90a", "sm_100a", "sm_103a", "sm_120a"]


def expand(slot):
    names = slot.rstrip("?").split("|")
    return [
        word for name in names for word in (expand(WORDS[name[1:]]) if name[0] == "$" else [name])
    ]


def draw_form(rng, pattern):
    """Returns the words of an opcode, and its count of inputs if the form has one."""
    while "@" in pattern:
        start, name = pattern.split("@")
        pattern = start + rng.choice([end for key, end in ENDS if key == name])
    pattern = re.sub(r"\{(.*?)\}", lambda group: rng.choice(["", group[1]]), pattern)
    pattern, _, inputs = pattern.partition("/")
    slots = [slot for slot in pattern.split(".") if slot[-1] != "?" or rng.random() < 0.5]
    words = [rng.choice(expand(slot)) for slot in slots]
    numbers = {"m64": [8, 12, 24, 40, 64, 256, 264], "m16": [32, 64]}
    return [w.replace("#", str(rng.choice(numbers.get(w[:3], [1, 2])))) for w in words], inputs


def draw_sample(rng, rounds):
    drawn = [draw_form(rng, pattern) for pattern in FORMS for _ in range(rounds)]
    vocabulary = defaultdict(set)
    for words, _ in drawn:
        vocabulary[words[0]].update(words[1:])
    kin = [expand(f"${name}") for name in ("type", "space", "scope", "anyOrder", "round")]
    mutants = []
    for words, inputs in drawn:
        mutant, others = list(words), sorted(vocabulary[words[0]]) or ["u32"]
        at = rng.randrange(1, len(words) + 1)
        for related in kin:
            if words[at:] and words[at] in related and rng.random() < 0.5:
                others = related
        mutant[at : at + rng.randrange(2)] = rng.choice([[], *[[rng.choice(others)]] * 2])
        if len(set(mutant)) >= len(set(words)) - 1 and len(mutant) - len(set(mutant)) <= len(
            words
        ) - len(set(words)):
            mutants.append((mutant, inputs))
    return sorted({complete(words, inputs) for words, inputs in drawn + mutants} | set(IMMEDIATES))


def ask_ptxas(ptxas, arch, sample, folder):
    """Returns the complaint about each instruction that it rejects."""
    rejected = {}
    pending = [sample[first : first + 200] for first in range(0, len(sample), 200)]
    while pending:
        batch = pending.pop()
        # One kernel cannot mix sizes of cta_group.
        paired = [line for line in batch if "cta_group::2" in line]
        if 0 < len(paired) < len(batch):
            pending += [paired, [line for line in batch if line not in paired]]
            continue
        head = f".version 9.0 .target {arch} .address_size 64 .entry k() {{ {DECLARATIONS} ret;"
        text = [head, *batch, "}"]
        (folder / "k.ptx").write_text("\n".join(text))
        command = [ptxas, f"-arch={arch}", "-O1", "k.ptx"]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        found = re.findall(r"line (\d+); (?:error|fatal) *: (.*)", done.stderr)
        if done.returncode == 0:
            continue
        # Errors in ptxas's own expansions of an instruction have lines of their own.
        blamed = {text[int(n) - 1]: why for n, why in reversed(found) if 1 < int(n) < len(text)}
        # So do its syntax errors, whose lines can even be in range.
        blamed = {line: why for line, why in blamed.items() if not why.startswith("Parsing")}
        if len(batch) == 1:
            rejected[batch[0]] = blamed.get(batch[0], done.stderr.strip() or "it crashes")
        elif blamed:
            rejected |= blamed
            pending.append([line for line in batch if line not in blamed])
        else:
            pending += [batch[::2], batch[1::2]]
    return rejected


def ask_mgpu(tool, arch, sample, folder):
    """Returns the error of each instruction that has one."""
    head = (
        "func.func @main(%p: i1) { %n = arith.constant 1 : index gpu.launch "
        "blocks(%a, %b, %c) in (%d = %n, %e = %n, %f = %n) "
        "threads(%g, %h, %i) in (%j = %n, %k = %n, %l = %n) { scf.if %p {"
    )
    lines = [
        f'llvm.inline_asm has_side_effects "{{ {DECLARATIONS} {line} }}", "" : () -> ()'
        for line in sample
    ]
    (folder / "k.mlir").write_text("\n".join([head, *lines, "} gpu.terminator } return }"]))
    command = [tool, "k.mlir", "--interpret", "--input=i1=0", f"--arch={arch}", "--report=r.json"]
    subprocess.run(
        [*command, "--severity=TC12=ignore"], cwd=folder, capture_output=True, check=False
    )
    findings = json.loads((folder / "r.json").read_bytes())["findings"]
    return {
        sample[f["locations"][0]["line"] - 2]: f["message"]
        for f in findings
        if f["severity"] == "error"
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ptxas", type=Path, help="the ptxas of CUDA 13.0")
    parser.add_argument("--tool", type=Path, default=ROOT / "build/bin/mgpu-opt")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rounds", type=int, default=12, help="draws from each form")
    options = parser.parse_args()
    sample = draw_sample(random.Random(options.seed), options.rounds)
    for arch in ARCHS:
        with tempfile.TemporaryDirectory() as folder:
            theirs = ask_ptxas(options.ptxas.absolute(), arch, sample, Path(folder))
            ours = ask_mgpu(options.tool.absolute(), arch, sample, Path(folder))
        names = ["both accept", "only mgpu rejects", "only ptxas rejects", "both reject"]
        outcomes = {line: names[2 * (line in theirs) + (line in ours)] for line in sample}
        for line, outcome in outcomes.items():
            if outcome.startswith("only"):
                print(f"{arch}: {outcome} {line} {theirs.get(line) or ours[line]}")
        print(arch, dict(sorted(Counter(outcomes.values()).items())))


if __name__ == "__main__":
    main()
