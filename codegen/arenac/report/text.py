"""The analysis of a plan as text for a terminal."""

from collections.abc import Sequence

from arenac.emit.summary import Data
from arenac.report.analysis import Analysis
from arenac.report.usage import usage_line
from arenac.support.text import printable
from arenac.support.units import format_bytes, format_shape


def columns(heading: Sequence[str], rows: Sequence[Sequence[str | int]]) -> list[str]:
    """Lays out a table as lines, with numbers aligned to the right and text to the left."""
    cells = [list(heading), *([f"{cell:,}" if isinstance(cell, int) else cell for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    sides = [">" if any(isinstance(row[i], int) for row in rows) else "<" for i in range(len(heading))]
    return [
        "  ".join(f"{cell:{side}{width}}" for cell, side, width in zip(row, sides, widths, strict=True)).rstrip()
        for row in cells
    ]


def analysis_text(analysis: Analysis) -> str:
    """Answers in the order of an engineer's questions, as the page does."""
    data = analysis.data
    layers, ports = _layers_and_ports(analysis)
    hardware = [[each["kind"], each["which"], each["use"]] for each in data["hardware"]]
    lines = [
        *_verdict(analysis),
        "",
        *_memories(data),
        "",
        *layers,
        "",
        *_stages(data),
        *_movement(data),
        usage_line(data),
        "",
        *([*data["stream_notes"], ""] if data["stream_notes"] else []),
        *_alternatives(analysis),
        *columns(("the model takes", "which", "for"), hardware),
        "",
        *ports,
        "",
        "Times are estimates. Addresses are offsets from each memory's arena, which the linker places.",
    ]
    return "\n".join(lines)


def _verdict(analysis: Analysis) -> list[str]:
    data, pace = analysis.data, analysis.pace
    figures = {"Time": f"{pace.time(pace.total)}, {pace.basis}"}
    figures |= {each.title: f"{format_bytes(each.used)} {each.capacity}" for each in analysis.occupancies}
    width = max(map(len, figures))
    return [
        f"{printable(data['model'])} fits on {printable(data['board'])}: "
        f"{data['macs']:,} MACs, {data['kernels']} kernels, {data['optimize']}",
        *(f"  {title:<{width}}  {text}" for title, text in figures.items()),
        *([_image(data["image"])] if data["image"] else []),
    ]


def _memories(data: Data) -> list[str]:
    rows = [
        [
            *(account["name"], f"{memory['address']:#010x}", account["size"], account["left"]),
            ", ".join(f"{item['what']} {item['bytes']:,}" for item in account["items"]),
        ]
        for memory, account in zip(data["memories"], data["fit"], strict=True)
    ]
    return columns(("memory", "address", "size", "left", "taken by"), rows)


def _alternatives(analysis: Analysis) -> list[str]:
    pace, ram = analysis.pace, analysis.data["ram_bytes"]
    rows: list[list[str | int]] = [
        [each.flags, each.ram, f"{each.ram - ram:+,}", pace.time(each.cycles), pace.change(each.cycles), each.remark]
        if each.flags
        else ["(this plan)", each.ram, "", pace.time(each.cycles), "", ""]
        for each in analysis.alternatives
    ]
    return [*columns(("with", "RAM", "change", "time", "change", ""), rows), ""] if len(rows) > 1 else []


def _layers_and_ports(analysis: Analysis) -> tuple[list[str], list[str]]:
    data, pace = analysis.data, analysis.pace
    buffers = {allocation["name"]: allocation for allocation in data["allocations"]}

    def place(name: str | None) -> str:
        if name is None:
            return ""
        buffer = buffers[name]
        zone = buffer["memory"] + ("" if buffer["caching"] in (None, "write-back") else f":{buffer['caching']}")
        return str(zone) + ("" if buffer["offset"] is None else f"+{buffer['offset']:#06x}")

    def size(name: str | None) -> int | str:
        return int(buffers[name]["size"]) if name else ""

    layers = [
        [
            *(layer["index"], layer["operator"]),
            *(pace.time(layer["estimated_cycles"]), pace.share(layer["estimated_cycles"]).rjust(6)),
            ", ".join(format_shape(tuple(shape)) for shape in layer["input_shapes"]),
            *(format_shape(tuple(layer["output_shape"])), layer["kernel"], layer["macs"] or ""),
            *(layer["constant_bytes"] or "", ", ".join(map(place, layer["input_buffers"]))),
            *(place(layer["output_buffer"]), size(layer["output_buffer"])),
            *(place(layer["scratch_buffer"]), size(layer["scratch_buffer"])),
        ]
        for layer in data["layers"]
    ]
    channels = {each["buffer"]: f"{each['controller']}:{each['channel']}" for each in data["dma"]}
    ports = [
        [
            *(
                port["buffer"],
                printable(port["signature_name"] or port["name"], 40),
                port["type"],
                format_shape(tuple(port["shape"])),
            ),
            *(("", "") if port["scale"] is None else (f"{port['scale']:.6g}", port["zero_point"])),
            place(port["buffer"]),
            f"2 slots by {channels[port['buffer']]}" if channels else "",
        ]
        for port in data["inputs"] + data["outputs"]
    ]
    heading = ("#", "operator", "time", "share", "input", "output", "kernel", "MACs", "constants", "reads", "writes")
    return (
        columns((*heading, "bytes", "scratch", "bytes"), layers),
        columns(("", "name", "type", "shape", "scale", "zero point", "at", ""), ports),
    )


def _stages(data: Data) -> list[str]:
    def layers(numbers: Sequence[int]) -> str:
        return f"{numbers[0]} to {numbers[-1]}, depth first" if len(numbers) > 1 else str(numbers[0])

    rows = [[layers(stage["layers"]), stage["rows"]] for stage in data["stages"]]
    return [*columns(("layers that run by rows", "rows a call"), rows), ""] if rows else []


def _movement(data: Data) -> list[str]:
    def weights(use: Data | None) -> str:
        return f"{use['mode']} from {use['memory']}".replace("-place from", " place in") if use else ""

    rows: list[list[str | int]] = [
        [
            *(layer["index"], weights(layer["weights"])),
            "{count} of {rows} rows".format(**layer["tiles"]) if layer["tiles"] else "",
            sum(transfer["count"] for transfer in layer["transfers"]) or "",
            *(layer["moved_bytes"] or "", layer["least_moved_bytes"] or ""),
        ]
        for layer in data["layers"]
    ]
    usual = weights({"mode": "in-place", "memory": next(m["name"] for m in data["memories"] if m["kind"] == "flash")})
    rows = [row for row in rows if row[1] not in ("", usual) or row[2]]
    return [*columns(("#", "weights", "tiles", "transfers", "bytes moved", "least"), rows), ""] if rows else []


def totals(data: Data) -> str:
    arenas = ", ".join(f"{memory['name']} {memory['used']:,}" for memory in data["memories"] if memory["arena"])
    constants, flash = format_bytes(data["constant_bytes"]), format_bytes(data["estimated_flash_bytes"])
    return (
        f"{data['macs']:,} MACs. RAM: {format_bytes(data['ram_bytes'])} ({arenas}). "
        f"Flash: {constants} of constants, about {flash} with code."
    ) + (f"\n{_image(data['image'])}" if data["image"] else "")


def _image(image: Data) -> str:
    return (
        f"Program {image['file']} ({format_bytes(image['size'])}) into {image['memory']} at {image['address']:#010x}."
    )
