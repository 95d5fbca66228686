"""The small programs that the oracle and the runtime both judge, and their one-line form."""

import re
from functools import cache
from typing import NamedTuple


class Op(NamedTuple):
    name: str
    modifiers: frozenset[str]
    args: tuple[int, ...]
    # "+" runs the op only if the agent's last answer was yes, and "-" only if it was no.
    guard: str

    def __str__(self):
        head = ".".join([self.name, *sorted(self.modifiers)])
        return " ".join([self.guard + head, *map(str, self.args)])

    def toggle(self, modifier):
        return self._replace(modifiers=self.modifiers ^ {modifier})

    def with_arg(self, position, value):
        return self._replace(args=(*self.args[:position], value, *self.args[position + 1 :]))


@cache
def parse_ops(text):
    ops = []
    for head, *args in map(str.split, filter(str.strip, text.split(";"))):
        guard = head[0] if head[0] in "+-" else ""
        name, *modifiers = head.removeprefix(guard).split(".")
        ops.append(Op(name, frozenset(modifiers), tuple(map(int, args)), guard))
    return tuple(ops)


class Launch(NamedTuple):
    blocks: int
    # In agents, which are warpgroups or else, with `warps`, warps of one warpgroup.
    block_size: int
    cluster: bool = False
    tmem: bool = False
    warps: bool = False
    # If not 0, the agents are lanes, and each warp has this many of them.
    lanes: int = 0
    smem_words: bool = False
    # If not 0, a new launch starts after this many blocks, and is a dependent one.
    dependent: int = 0

    @property
    def barrier_count(self):
        """What a named barrier counts for a whole block: its agents, or the warps of its lanes."""
        return -(-self.block_size // (self.lanes or 1))

    def __str__(self):
        words = [f"{self.blocks}x{self.block_size}"]
        for name in self._field_defaults:
            if value := getattr(self, name):
                words.append(name if value is True else f"{name} {value}")
        return " ".join(words)


class Program(NamedTuple):
    launch: Launch
    # The ops of each agent, block by block.
    agents: tuple[tuple[Op, ...], ...]

    def __str__(self):
        return " | ".join([str(self.launch), *("; ".join(map(str, ops)) for ops in self.agents)])

    def with_agent(self, agent, ops):
        return self._replace(agents=(*self.agents[:agent], tuple(ops), *self.agents[agent + 1 :]))

    def ops(self):
        return [op for ops in self.agents for op in ops]


def parse_program(line):
    header, *agents = line.split("|")
    shape = header.split()[0]
    flags = re.findall(r" ([a-z_]+)(?: (\d+))?", header)
    options = {name: int(number) if number else True for name, number in flags}
    launch = Launch(*map(int, shape.split("x")), **options)
    return Program(launch, tuple(map(parse_ops, agents)))
