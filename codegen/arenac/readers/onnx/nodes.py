"""A file's nodes and graphs, apart from their encoding."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from onnx import NodeProto, TypeProto

from arenac.graph import Array
from arenac.support.errors import ModelError


@dataclass(frozen=True)
class Forwarded:
    """In a function, an attribute that has the value of one of the caller's."""

    name: str


@dataclass(frozen=True, eq=False)
class OnnxNode:
    index: int
    domain: str
    kind: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    """One that is left out has an empty name, as has such an input."""
    attributes: Mapping[str, Any]
    proto: NodeProto

    @property
    def operator(self) -> str:
        return f"{self.domain}.{self.kind}" if self.domain else self.kind

    @cached_property
    def reads(self) -> set[str]:
        """Its inputs, and what its own graphs take from outside."""
        graphs = [each for each in self.attributes.values() if isinstance(each, OnnxGraph)]
        return {*self.inputs}.union(*(graph.reads for graph in graphs)) - {""}


@dataclass(frozen=True, eq=False)
class OnnxGraph:
    nodes: Sequence[OnnxNode]
    inputs: Sequence[str]
    outputs: Sequence[str]
    constants: Mapping[str, Array]
    types: Mapping[str, TypeProto]

    @cached_property
    def reads(self) -> set[str]:
        own = {*self.inputs, *self.constants, *(name for node in self.nodes for name in node.outputs)}
        return {*self.outputs}.union(*(node.reads for node in self.nodes)) - own

    @cached_property
    def schedule(self) -> list[OnnxNode]:
        """The nodes that the outputs need, in the file's order wherever they can run in it."""
        writers: dict[str, OnnxNode] = {}
        for node in self.nodes:
            for name in filter(None, node.outputs):
                if writers.setdefault(name, node) is not node or name in self.constants or name in self.inputs:
                    raise ModelError(f"{name[-80:]!r} gets its value from more than one place")
        return _in_order(_sources(writers, self.outputs))

    @cached_property
    def used(self) -> set[str]:
        return {*self.outputs}.union(*(node.reads for node in self.schedule))


@dataclass(frozen=True, eq=False)
class OnnxFunction:
    body: OnnxGraph
    defaults: Mapping[str, Any]
    opsets: Mapping[str, int]


def _sources(writers: Mapping[str, OnnxNode], outputs: Iterable[str]) -> dict[OnnxNode, set[OnnxNode]]:
    """For each node that is needed, those that it reads."""
    sources: dict[OnnxNode, set[OnnxNode]] = {}
    waiting = [writers[name] for name in outputs if name in writers]
    while waiting:
        if (node := waiting.pop()) not in sources:
            sources[node] = {writers[name] for name in node.reads if name in writers}
            waiting += sources[node]
    return sources


def _in_order(sources: dict[OnnxNode, set[OnnxNode]]) -> list[OnnxNode]:
    readers = defaultdict(list)
    for node, earlier in sources.items():
        for source in earlier:
            readers[source].append(node)
    ready, ordered = sorted((node.index, node) for node, earlier in sources.items() if not earlier), []
    while ready:
        ordered.append(node := heapq.heappop(ready)[1])
        for reader in readers[node]:
            sources[reader].remove(node)
            if not sources[reader]:
                heapq.heappush(ready, (reader.index, reader))
    if len(ordered) < len(sources):
        raise ModelError(
            f"layer {min(node.index for node, left in sources.items() if left)} depends on a cycle of layers"
        )
    return ordered
