"""The checker refuses each kind of wrong plan."""

from dataclasses import replace

import pytest

from arenac import PlanError
from arenac.compiler import compile_model
from arenac.plan.buffers import Address, Caching, Home, Zone
from arenac.plan.check import check
from arenac.plan.steps import Clean, CpuCopy, DmaStart, Invalidate
from nets_state import StateNet
from support import DIGITS, EXTERNAL


def plan_for(board, **options):
    return compile_model(DIGITS, board, {"optimize": "speed"} | options).plan


def moved(plan, name, **where):
    buffer = next(buffer for buffer in plan.buffers if buffer.name == name)
    return replace(plan, homes={**plan.homes, buffer: replace(plan.homes[buffer], **where)})


def home_of(plan, name):
    return next(home for buffer, home in plan.homes.items() if buffer.name == name)


def with_stage(plan, side, stage, actions):
    (port,) = getattr(plan, side)
    return replace(plan, **{side: (replace(port, handoff=replace(port.handoff, **{stage: tuple(actions)})),)})


def assert_refused(plan, reason):
    with pytest.raises(PlanError, match=reason):
        check(plan)


@pytest.mark.parametrize(
    ("name", "onto"), [("depthwise_1", "conv_0"), ("conv_0_scratch", "input_0"), ("output_0", "input_0")]
)
def test_overlap_of_live_bytes(name, onto):
    plan = plan_for("qemu-m4")
    plan = replace(plan, arenas=(replace(plan.arenas[0], size=8192),))
    assert_refused(moved(plan, name, offset=home_of(plan, onto).offset), "live bytes were lost")


def test_missing_layer():
    plan = plan_for("qemu-m4")
    assert_refused(replace(plan, steps=plan.steps[:2] + plan.steps[3:]), "layer 3: conv_2: it does not hold")


def test_pixels_that_a_kernel_loads_as_words():
    plan = plan_for("qemu-m0plus")
    first, *rest = plan.steps
    shifted = replace(first, output=replace(first.output, offset=first.output.offset + 2))
    assert_refused(replace(plan, steps=(shifted, *rest)), "its pixels in conv_0 are not aligned to 4")


def test_the_order_in_which_state_changes(tmp_path):
    net = StateNet(1)
    x, handle = net.source((1, 4, 5), "int8"), net.handle("v")
    earlier = net.read(handle, x)
    net.assign(handle, x)
    plan = compile_model(net.save(tmp_path / "m.tflite", net.lstm(earlier, 3)), "host", {"optimize": "speed"}).plan
    read, assign, lstm = plan.steps
    halves = [replace(lstm, slice=replace(lstm.slice, first_row=first, rows=2)) for first in (2, 0)]
    for steps, reason in (
        ((read, lstm), "does not run in full"),
        ((assign, read, lstm), "uses 'v' after a layer that follows it"),
        ((read, assign, lstm, lstm), "runs twice"),
        ((read, assign, *halves), "time steps out of order"),
    ):
        assert_refused(replace(plan, steps=steps), reason)


def test_alignment_and_bounds():
    plan = plan_for("stm32h743")
    assert_refused(moved(plan, "conv_0", offset=4), "not aligned to 16")
    assert_refused(moved(plan, "input_0", offset=16), "not aligned to 32")
    assert_refused(moved(plan, "conv_0", offset=1 << 20), "outside the arena")
    assert_refused(replace(plan, arenas=tuple(replace(a, size=1 << 20) for a in plan.arenas)), "does not fit in dtcm")


def test_memory_out_of_the_controllers_reach():
    plan = plan_for("stm32h743")
    plan = replace(plan, arenas=tuple(replace(arena, size=32768, alignment=32) for arena in plan.arenas))
    assert_refused(moved(plan, "input_0", **vars(Home(Zone("dtcm"), 16384))), "cannot reach input_0 in dtcm")


def test_mpu():
    plan = plan_for("stm32h743")
    assert_refused(replace(plan, mpu=()), "no MPU region covers")
    assert_refused(replace(plan, mpu=(replace(plan.mpu[0], span=384),)), "cannot cover")
    assert_refused(replace(plan, mpu=(replace(plan.mpu[0], number=16),)), "no MPU region 16")


def test_every_step_of_a_handoff_is_needed():
    plan = plan_for("stm32h743")
    deletions = [
        with_stage(plan, side, stage, actions[:i] + actions[i + 1 :])
        for side in ("inputs", "outputs")
        for stage, actions in getattr(plan, side)[0].handoff.stages.items()
        for i in range(len(actions))
    ]
    assert len(deletions) == 10
    for mutant in deletions:
        assert_refused(mutant, "missing|before the wait|busy|live bytes were lost")


def test_cleaning_what_dma_loaded_is_no_substitute_for_invalidating():
    plan = plan_for("stm32h743")
    slot = plan.inputs[0].buffer
    assert_refused(with_stage(plan, "inputs", "submit", [Clean(Address(slot), slot.size, "")]), "invalidate is missing")


def test_invalidating_what_the_cpu_filled():
    plan = plan_for("stm32h743")
    slot = plan.inputs[0].buffer
    assert_refused(
        replace(plan, steps=(Invalidate(Address(slot), slot.size, ""), *plan.steps)), "invalidate threw away"
    )


def test_busy_channel():
    plan = plan_for("stm32f407")
    assert_refused(with_stage(plan, "inputs", "transfer", plan.inputs[0].handoff.transfer * 2), "busy")


@pytest.mark.parametrize("keeps_the_invalidate", [False, True])
def test_cleaning_weights_after_dma_loaded_them(keeps_the_invalidate):
    plan = plan_for("stm32h743", weights="stream", place="slices=axi")
    at, arrival = next((i, step) for i, step in enumerate(plan.actions) if isinstance(step, Invalidate))
    wrong = (Clean(arrival.address, arrival.size, ""), *[arrival] * keeps_the_invalidate)
    steps = (*plan.actions[:at], *wrong, *plan.actions[at + 1 :])
    assert_refused(replace(plan, steps=steps), "weight_slices: it is cleaned after DMA loaded it")


def test_invalidating_a_tile_that_the_cpu_has_just_filled():
    plan = plan_for(EXTERNAL, place=["activations=sdram", "tiles=axi"])
    steps = [Invalidate(s.address, s.size, "") if isinstance(s, Clean) else s for s in plan.actions]
    assert_refused(replace(plan, steps=tuple(steps)), "invalidate threw away")


def test_the_cpu_may_not_write_write_through_memory_on_a_chip_with_the_erratum():
    plan = plan_for("stm32h743", place="weights=axi:write-through")
    copies = tuple(CpuCopy(s.source, s.destination, s.size) for s in plan.setup if isinstance(s, DmaStart))
    assert_refused(replace(plan, setup=copies), "erratum 1259864")
    check(replace(plan, setup=copies, board=plan.board.model_copy(update={"errata": ()})))


def test_external_memory_and_its_regions():
    plan = plan_for(EXTERNAL, place=["activations=sdram", "weights=qspi", "input=axi:uncached"])

    def without(unwanted):
        return replace(plan, mpu=tuple(region for region in plan.mpu if not unwanted(region)))

    assert_refused(without(lambda region: region.zone == Zone("sdram")), "no MPU region covers .* as write-back")
    assert_refused(without(lambda region: region.access == Caching.UNCACHED), "covers input_0 as uncached")
    assert_refused(without(lambda region: region.access == "default"), "no MPU region covers the image")
    whole_flash = replace(plan.mpu[0], number=15, size=16 << 20, span=16 << 20)
    assert_refused(replace(plan, mpu=(*plan.mpu, whole_flash)), "15 covers bytes that the model does not use")
    assert_refused(replace(plan, image=replace(plan.image, address=0x90FFFF00)), "does not fit in qspi")

    plan = plan_for(EXTERNAL, mpu_guard="on")
    assert_refused(without(lambda region: region.access == "default"), "the guard makes qspi Device memory")
    assert_refused(replace(plan, mpu=(replace(plan.mpu[0], number=15), *plan.mpu[1:])), "outranks")


def test_weights_out_of_the_controllers_reach():
    plan = plan_for("stm32h743", weights="stream")
    steps = [
        replace(s, channel=replace(s.channel, controller="dma1", number=0)) if hasattr(s, "channel") else s
        for s in plan.actions
    ]
    assert_refused(replace(plan, steps=tuple(steps)), "dma1:0 cannot reach weight_slices in dtcm")
