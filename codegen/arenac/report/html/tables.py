"""The page's tables of layers, buffers, other plans, inputs and outputs, and hardware."""

from collections.abc import Mapping

from arenac.emit.summary import Data
from arenac.plan import Plan
from arenac.plan.buffers import Buffer
from arenac.plan.tensors import layer_name
from arenac.report.analysis import Analysis
from arenac.report.html.lifetimes import ROLES, Columns
from arenac.report.html.parts import Cell, Table, Value, buffer_anchor, plain, table
from arenac.report.html.timeline import describe
from arenac.report.pace import Pace
from arenac.report.usage import Peak
from arenac.support.units import format_shape

_SLOWEST_SHOWN = 8
_ADDRESS_SPACE = 1 << 32


def _offset(plan: Plan, buffer: Buffer) -> int | None:
    if buffer in plan.homes:
        return plan.homes[buffer].offset
    return plan.image.offsets.get(buffer) if plan.image else None


def _area(plan: Plan, buffer: Buffer) -> str:
    return plan.homes[buffer].zone.name if buffer in plan.homes else str(plan.memory_of(buffer))


def _places(plan: Plan) -> dict[str, Cell]:
    """Each buffer's place, such as dtcm+0x0280, by the buffer's name. They sort by area, then by offset."""
    areas = sorted({_area(plan, buffer) for buffer in plan.buffers})
    places = {}
    for buffer in plan.buffers:
        area, offset = _area(plan, buffer), _offset(plan, buffer)
        text = area + ("" if offset is None else f"+{offset:#06x}")
        places[buffer.name] = Cell(text, areas.index(area) * _ADDRESS_SPACE + (offset or 0))
    return places


def _buffer_link(plan: Plan, buffer: Buffer) -> Cell:
    return Cell(buffer.name, link=buffer_anchor(buffer.name) if buffer in plan.homes else "")


def _layer_times(plan: Plan, data: Data) -> dict[int, dict[str, Value]]:
    """The first cells of each layer's row, by the layer's number."""
    pace, names = Pace.of(data), {kernel.op.index: layer_name(kernel) for kernel in plan.kernels}
    mapped, most = {buffer.name for buffer in plan.homes}, max(1, *plan.cycles_by_kernel.values())
    return {
        index: {
            "layer": Cell(names[index], index, link=buffer_anchor(result) if result in mapped else ""),
            "operator": layer["operator"],
            "time": Cell(pace.time(cycles), cycles),
            "share": Cell(pace.share(cycles), cycles, bar=cycles / most),
        }
        for layer in data["layers"]
        for index, cycles, result in [(layer["index"], layer["estimated_cycles"], layer["output_buffer"])]
    }


def slowest_table(plan: Plan, data: Data) -> Table | None:
    times, slowest = _layer_times(plan, data), sorted(data["layers"], key=lambda layer: -layer["estimated_cycles"])
    return table([times[layer["index"]] for layer in slowest[:_SLOWEST_SHOWN]])


def peak_table(plan: Plan, most: Peak, columns: Columns) -> Table | None:
    return table(
        [
            {
                "buffer": _buffer_link(plan, buffer),
                "in": _area(plan, buffer),
                "bytes in use": Cell(f"{size:,}", size, bar=size / most.size),
                "alive": columns.life(plan.lifetimes[buffer].first, plan.lifetimes[buffer].last),
            }
            for buffer, size in most.buffers.items()
        ]
    )


def alternative_table(analysis: Analysis) -> Table | None:
    """None if there is only the chosen plan."""
    pace, ram, plans = analysis.pace, analysis.data["ram_bytes"], analysis.alternatives
    rows: list[dict[str, Value]] = [
        {
            "with": Cell(each.flags or "this plan", is_flag=bool(each.flags)),
            "RAM bytes": Cell(f"{each.ram:,}", each.ram, bar=each.ram / plans[-1].ram),
            "RAM against this plan": Cell(
                f"{each.ram - ram:+,} ({each.ram / ram - 1:+.1%})" * bool(each.flags), each.ram
            ),
            "time": Cell(pace.time(each.cycles), each.cycles),
            "time against this plan": Cell(pace.change(each.cycles) * bool(each.flags), each.cycles),
            "also": each.remark,
        }
        for each in plans
    ]
    return table(rows) if len(rows) > 1 else None


def layer_table(plan: Plan, data: Data, alive: Mapping[int, int]) -> Table | None:
    """The table of layers. `alive` is keyed by the layer's number."""
    places, times = _places(plan), _layer_times(plan, data)

    def row(layer: Data) -> dict[str, Value]:
        index, weights, tiles = layer["index"], layer["weights"], layer["tiles"]
        read = [places[name] for name in layer["input_buffers"]]
        return times[index] | {
            "output": format_shape(tuple(layer["output_shape"])),
            "MACs": layer["macs"] or None,
            "bytes alive": Cell(f"{alive[index]:,}", alive[index], "at-peak" * (index in data["peak"]["layers"])),
            "constant bytes": layer["constant_bytes"] or None,
            "DMA bytes": layer["moved_bytes"] or None,
            "reads": Cell(", ".join(each.text for each in read), read[0].order) if read else None,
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
            "buffer": _buffer_link(plan, buffer),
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


def hardware_table(data: Data) -> Table | None:
    return table([{"kind": each["kind"], "which": each["which"], "for": each["use"]} for each in data["hardware"]])
