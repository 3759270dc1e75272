"""The summary of a plan as tables for a terminal."""

from collections.abc import Sequence

from arenac.emit.summary import Data
from arenac.plan.budget import budget_lines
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


def table(data: Data) -> str:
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
            *(layer["index"], layer["operator"], ", ".join(format_shape(tuple(s)) for s in layer["input_shapes"])),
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
    memories = [
        [m["name"], f"{m['address']:#010x}", m["size"], m["reserved"], m["used"], m["size"] - m["reserved"] - m["used"]]
        for m in data["memories"]
    ]
    layer_heading = ("#", "operator", "input", "output", "kernel", "MACs", "constants", "reads", "writes", "bytes")
    lines = [
        f"{printable(data['model'])} on {printable(data['board'])}, {data['kernels']} kernels, {data['optimize']}",
        "",
        *columns((*layer_heading, "scratch", "bytes"), layers),
        "",
        *columns(("", "name", "type", "shape", "scale", "zero point", "at", ""), ports),
        "",
        *columns(("memory", "address", "size", "reserved", "used", "free"), memories),
        "",
        *_stages(data),
        *_movement(data),
        *_regions(data),
        *(budget_lines(data["budget"]) if data["budget"] else ()),
        totals(data),
        *_latency(data),
        "Addresses are offsets from each memory's arena, which the linker places.",
    ]
    return "\n".join(lines)


def _latency(data: Data) -> list[str]:
    if not data["clock_hertz"]:
        return []
    cycles, clock = data["estimated_cycles"], data["clock_hertz"]
    time = f"{float(f'{1000 * cycles / clock:.2g}'):,g} ms at {clock / 1e6:g} MHz"
    return [f"A run takes about {int(float(f'{cycles:.2g}')):,} cycles, or {time}, by estimate."]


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


def _regions(data: Data) -> list[str]:
    rows: list[list[str | int]] = [
        [
            region["region"],
            f"{region['arena']}+{region['offset']:#x}" if region["arena"] else f"{region['address']:#010x}",
            *(region["size"], region["access"], region["purpose"]),
        ]
        for region in data["mpu"]
    ]
    return [*columns(("MPU region", "from", "bytes", "access", ""), rows), ""] if rows else []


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
