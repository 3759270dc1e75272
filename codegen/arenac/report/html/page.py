"""Renders the HTML report."""

from typing import Any

import jinja2

from arenac.emit.names import Names
from arenac.emit.summary import Data
from arenac.plan.price import CYCLES_PER_MAINTAINED_LINE
from arenac.plan.steps import DmaWait
from arenac.report.html import tables
from arenac.report.html.lifetimes import ROLES, Columns, alive_chart, arena_maps, layer_peaks, peak_text
from arenac.report.html.memories import budget_gauges, memory_gauges
from arenac.report.html.parts import plain, with_prefix
from arenac.report.html.timeline import MOST_BARS, timeline
from arenac.report.html.trade import trade_chart
from arenac.report.html.traffic import traffic
from arenac.report.usage import name_layers, peak, residents, saving_text
from arenac.support import resources
from arenac.support.seal import BLANK_SEAL
from arenac.support.units import format_bytes

GENERATOR = "arenac report"


def report_page(names: Names, data: Data) -> str:
    """The whole page. `data` is what analyze() returns."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(resources.TEMPLATES / "report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "bytes": format_bytes,
        "count": lambda number: f"{number:,}",
        "percent": lambda fraction: f"{round(100 * fraction, 5):.8g}%",
        "plain": plain,
    }
    return environment.get_template("page.html.j2").render(_context(names, data))


def _context(names: Names, data: Data) -> dict[str, Any]:
    plan, budget = names.plan, data.get("budget")
    columns, spans = Columns(plan), plan.timeline
    alive = layer_peaks(plan, columns)
    total = max(1, plan.cycles)
    roles = {buffer.role for buffer in residents(plan)}
    return {
        "generator": GENERATOR,
        "seal": BLANK_SEAL,
        "data": data,
        "saving": saving_text(data["saving"]),
        "peak_layers": name_layers(data["peak"]["layers"]),
        "peak": peak_text(peak(plan, residents(plan), columns.layers)),
        "weights_in_ram": data["ram_bytes"] - data["saving"]["planned_bytes"],
        "roles": [(role.value, text) for role, text in ROLES.items() if role in roles],
        "arenas": arena_maps(names, columns),
        "alive": alive_chart(columns, alive),
        "trade": trade_chart(data),
        "memories": memory_gauges(data, plan.board.flash),
        "budget": budget,
        "budget_gauges": budget and budget_gauges(budget),
        "timeline": timeline(plan, spans, columns.layers),
        "steps": len(spans),
        "cycles": with_prefix(total, ""),
        "duration": plan.board.clock
        and f"{with_prefix(total / plan.board.clock, 's')} at {plan.board.clock / 1e6:g} MHz",
        "waiting": sum(span.cycles for span in spans if isinstance(span.action, DmaWait)) / total,
        "cycles_per_line": CYCLES_PER_MAINTAINED_LINE,
        "most_bars": MOST_BARS,
        "traffic": traffic(plan),
        "slots": tables.slot_table(plan),
        "regions": tables.region_table(data),
        "ports": tables.port_table(plan, data),
        "layers": tables.layer_table(plan, data, {kernel.op.index: size for kernel, size in alive.items()}),
        "buffers": tables.buffer_table(plan, columns),
    }
