"""The small programs that the oracle and the runtime both judge, and their one-line form."""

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

    def __str__(self):
        flags = [flag for flag in self._field_defaults if getattr(self, flag)]
        return " ".join([f"{self.blocks}x{self.block_size}", *flags])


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
    shape, *flags = header.split()
    launch = Launch(*map(int, shape.split("x")), **dict.fromkeys(flags, True))
    return Program(launch, tuple(map(parse_ops, agents)))
