"""The page's tables of layers, buffers, inputs and outputs, and MPU regions."""

from collections.abc import Mapping

from arenac.emit.summary import Data
from arenac.plan import Plan
from arenac.plan.buffers import Buffer
from arenac.report.html.lifetimes import ROLES, Columns
from arenac.report.html.parts import Cell, Table, Value, plain, table, with_prefix
from arenac.report.html.timeline import describe
from arenac.support.units import format_shape


def _offset(plan: Plan, buffer: Buffer) -> int | None:
    if buffer in plan.homes:
        return plan.homes[buffer].offset
    return plan.image.offsets.get(buffer) if plan.image else None


def _area(plan: Plan, buffer: Buffer) -> str:
    return plan.homes[buffer].zone.name if buffer in plan.homes else str(plan.memory_of(buffer))


def _places(plan: Plan) -> dict[str | None, str]:
    """Each buffer's place as text, such as dtcm+0x0280, by the buffer's name."""
    places: dict[str | None, str] = {None: ""}
    for buffer in plan.buffers:
        offset = _offset(plan, buffer)
        places[buffer.name] = _area(plan, buffer) + ("" if offset is None else f"+{offset:#06x}")
    return places


def layer_table(plan: Plan, data: Data, alive: Mapping[int, int]) -> Table | None:
    """The table of layers. `alive` is keyed by the layer's number."""
    places, sizes = _places(plan), {buffer.name: buffer.size for buffer in plan.buffers}

    def row(layer: Data) -> dict[str, Value]:
        index, weights, tiles = layer["index"], layer["weights"], layer["tiles"]
        return {
            "#": Cell(str(index), index),
            "operator": layer["operator"],
            "output": format_shape(tuple(layer["output_shape"])),
            "MACs": layer["macs"] or None,
            "cycles (est.)": Cell(with_prefix(layer["estimated_cycles"], ""), layer["estimated_cycles"]),
            "bytes alive": Cell(f"{alive[index]:,}", alive[index], "at-peak" * (index in data["peak"]["layers"])),
            "result bytes": sizes[layer["output_buffer"]],
            "scratch bytes": sizes.get(layer["scratch_buffer"]),
            "constant bytes": layer["constant_bytes"] or None,
            "DMA bytes": layer["moved_bytes"] or None,
            "reads": ", ".join(places[name] for name in layer["input_buffers"]),
            "writes": places[layer["output_buffer"]],
            "weights": weights and f"{weights['memory']}, {weights['mode']}",
            "tiles": tiles and tiles["count"],
            "kernel": layer["kernel"],
            "tensor": plain(layer["name"]),
        }

    return table([row(layer) for layer in data["layers"]])


def buffer_table(plan: Plan, columns: Columns) -> Table | None:
    def row(buffer: Buffer) -> dict[str, Value]:
        offset, life = _offset(plan, buffer), plan.lifetimes.get(buffer)
        return {
            "buffer": buffer.name,
            "role": Cell(ROLES[buffer.role], kind=buffer.role.value),
            "in": _area(plan, buffer),
            "offset": None if offset is None else Cell(f"{offset:#06x}", offset),
            "bytes": buffer.total_size,
            "aligned to": buffer.alignment,
            "alive": columns.life(life.first, life.last) if life else "always",
            "holds": plain(", ".join(tensor.name for tensor in buffer.tensors)),
        }

    return table([row(buffer) for buffer in plan.buffers if plan.memory_of(buffer)])


def port_table(plan: Plan, data: Data) -> Table | None:
    places = _places(plan)
    return table(
        [
            {
                "buffer": port["buffer"],
                "signature name": plain(port.get("signature_name") or ""),
                "tensor": plain(port["name"]),
                "type": port["type"],
                "shape": format_shape(tuple(port["shape"])),
                "bytes": port["bytes"],
                "scale": None if port["scale"] is None else Cell(f"{port['scale']:.6g}", port["scale"]),
                "zero point": port["zero_point"],
                "at": places[port["buffer"]],
            }
            for port in data["inputs"] + data["outputs"]
        ]
    )


def slot_table(plan: Plan) -> Table | None:
    return table(
        [
            {"slot": port.buffer.name, "stage": stage, "step": describe(plan, action).replace("\n", " ")}
            for port in (*plan.inputs, *plan.outputs)
            if port.handoff
            for stage, actions in port.handoff.stages.items()
            for action in actions
        ]
    )


def region_table(data: Data) -> Table | None:
    return table(
        [
            {
                "region": each["region"],
                "from": f"{each['arena']}+{each['offset']:#x}" if each["arena"] else f"{each['address']:#010x}",
                "bytes covered": each["size"],
                "region size": each["span"],
                "access": each["access"],
                "purpose": each["purpose"],
            }
            for each in data["mpu"]
        ]
    )
