"""Renders every file of a generated project."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from arenac.compilation import Compilation
from arenac.emit.builds import build_files
from arenac.emit.custom import bindings_of, custom_files
from arenac.emit.entry import entry_context
from arenac.emit.golden import Reference, self_test_vectors
from arenac.emit.hardware import hardware_context, touches_hardware
from arenac.emit.image import image_file
from arenac.emit.layers import assembly_functions, constant_arrays, layer_functions
from arenac.emit.manifest import library_functions, manifest
from arenac.emit.names import Names
from arenac.emit.poison import dead_ranges
from arenac.emit.ports import drain_alignment, index_macros, port_text
from arenac.emit.rendering import render
from arenac.emit.runtime import harness_files, runtime_id, runtime_sources, with_runtime
from arenac.emit.sections import sections_context
from arenac.emit.statements import Statements
from arenac.emit.states import state_texts
from arenac.emit.summary import frame, stream
from arenac.emit.testbed import testbed_context
from arenac.kernels.cmsis_nn import library
from arenac.options import OutputSettings
from arenac.plan.buffers import Zone
from arenac.plan.settings import ArenaSettings
from arenac.support.version import __version__

_TEMPLATE_SETTINGS = {*OutputSettings.model_fields, *ArenaSettings.model_fields, "input_rows", "share_io"}
"""The only options that templates can read. All others reach them through the plan."""


def firmware_files(compilation: Compilation) -> dict[str, str | bytes]:
    """What goes into firmware, by path: the C, the linker fragment, the image for external flash, and net.json."""
    return _firmware(compilation, _context(compilation))


def project_files(compilation: Compilation) -> dict[str, str | bytes]:
    """The firmware's files, the self-test and the build files, by path."""
    plan, name, context = compilation.plan, compilation.options.name, _context(compilation)
    files = _firmware(compilation, context)
    context |= {
        "dead_ranges": dead_ranges(plan),
        "vectors": context["vectors"] or self_test_vectors(compilation),
        "exact_layers": Reference(compilation).exact_layers,
        **(testbed_context(Names.of(compilation)) if touches_hardware(plan) else {}),
    }
    templates = {
        "SConstruct": "SConstruct",
        "test/model.c": "test/model.c",
        "test/golden.c": "test/golden.c",
        "test/firmware.ld": "test/firmware.ld" if plan.board.cpu.is_arm else None,
        f"test/host/{name}_board.inc": "test/board.inc" if touches_hardware(plan) else None,
    }
    files |= with_runtime(_rendered(templates, context) | harness_files(plan))
    if library_functions(plan):
        files["site_scons/cmsis_nn_library.py"] = Path(library.__file__).read_text(encoding="utf-8")
    files |= build_files(compilation, json.loads(files[f"{name}.json"]), context)
    return dict(sorted(files.items()))


def _firmware(compilation: Compilation, context: dict[str, Any]) -> dict[str, str | bytes]:
    plan, options, name = compilation.plan, compilation.options, compilation.options.name
    templates = {
        f"{name}.c": "main.c",
        f"{name}_layers.c": "layers.c",
        f"{name}_weights.c": "weights.c",
        f"{name}_assembly.c": "assembly.c" if context["routines"] else None,
        f"{name}_dma.c": "dma.c" if plan.channels else None,
        f"{name}_slots.c": "slots.c" if plan.has_slots else None,
        f"{name}_work.c": "work.c" if options.has_work_arenas else None,
        f"{name}_debug.c": "debug.c" if compilation.profiles or options.log or options.guards else None,
        f"{name}_self_test.c": "self_test.c" if options.self_test else None,
        f"{name}_monitor.c": "monitor.c" if options.monitor else None,
        f"{name}.h": "header.h",
        f"{name}_monitor.h": "monitor.h" if options.monitor else None,
        f"{name}_private.h": "private.h",
        f"{name}.ld": "sections.ld" if plan.board.has_sections else None,
    }
    own, shared, custom = _rendered(templates, context), runtime_sources(compilation), custom_files(plan, name)
    sources = [path for path in (*own, *shared, *custom) if path.endswith(".c")]
    files: dict[str, str | bytes] = dict(with_runtime(own | custom, shared))
    files[f"{name}.json"] = json.dumps(manifest(compilation, sources), indent=1) + "\n"
    if context["image"]:
        files[f"{name}_weights.bin"] = context["image"].content
    return files


def _rendered(templates: Mapping[str, str | None], context: Mapping[str, Any]) -> dict[str, str]:
    return {path: render(template, context) for path, template in templates.items() if template}


def _context(compilation: Compilation) -> dict[str, Any]:
    plan, name, core = compilation.plan, compilation.options.name, compilation.plan.board.second_core
    names = Names.of(compilation)
    assembly = assembly_functions(names)
    layers = layer_functions(names, assembly)
    statements = Statements(names, layers)
    headers = {("" if kernel.is_library_call else "kernels/") + kernel.call.header for kernel in plan.kernels}
    return {
        "version": __version__,
        "runtime_id": runtime_id(),
        "name": name,
        "NAME": name.upper(),
        "model_name": plan.model.name,
        "model_hash": f"0x{compilation.model_hash:016X}",
        "variant": compilation.variant,
        "board": plan.board,
        "profiles": compilation.profiles,
        "inputs": [port_text(port, statements) for port in plan.inputs],
        "outputs": [port_text(port, statements) for port in plan.outputs],
        "has_slots": plan.has_slots,
        "drain_alignment": drain_alignment(plan),
        "states": state_texts(names),
        "options": compilation.options.model_dump(include=_TEMPLATE_SETTINGS),
        "has_work_arenas": compilation.options.has_work_arenas,
        "stream": stream(compilation),
        "frame": frame(plan),
        "index_macros": index_macros(plan),
        "own_channels": [names.channel(channel) for channel in plan.own_channels if channel.controller != core],
        "image": image_file(plan.image) if plan.image else None,
        "image_macro": names.base_macro(Zone(plan.image.memory)) if plan.image else None,
        "layers": list(layers.values()),
        "bindings": bindings_of(plan),
        "layer_headers": sorted(headers),
        "library_calls": library_functions(plan),
        "assembly_headers": sorted({kernel.call.header for kernel in plan.kernels if kernel.routines}),
        "routines": list(assembly.values()),
        "constants": constant_arrays(names),
        "vectors": self_test_vectors(compilation) if compilation.options.self_test else None,
        **hardware_context(names, compilation.options),
        **sections_context(names, compilation.options),
        **entry_context(compilation, statements),
    }
