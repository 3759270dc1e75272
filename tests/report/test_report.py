"""The report of `analyze --html`, in a real browser."""

import json
import re
import shutil
from itertools import combinations, pairwise

import pytest
from playwright.sync_api import sync_playwright

import arenac
from arenac.cli import main
from arenac.plan.buffers import ALIGNMENT
from arenac.report.html import timeline
from nets import Net, hierarchy_options, tall_graph, tangled_graph
from support import DIGITS, EXTERNAL, ROOT, TILED, need
from tflite_writer import Tensor

CONVOLUTION = ROOT / "examples" / "tiled_convolution" / "convolution.tflite"
CLIPBOARD = ["clipboard-read", "clipboard-write"]
RECTANGLES = """boxes => boxes.map(box => {
    const own = box.getBoundingClientRect(), plot = box.parentElement.getBoundingClientRect();
    return {left: own.left - plot.left, right: own.right - plot.left, tip: box.dataset.tip,
            bottom: (plot.bottom - own.bottom) / plot.height, top: (plot.bottom - own.top) / plot.height};
})"""


@pytest.fixture(scope="module")
def browser():
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    need(program, "chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu"])


@pytest.fixture
def page(browser, tmp_path):
    """Fails the test if the page logs anything, or asks for anything but itself."""
    page = browser.new_page(viewport={"width": 1280, "height": 800}, offline=True, permissions=CLIPBOARD)
    complaints, requests = [], set()
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda complaint: complaints.append(str(complaint)))
    page.on("request", lambda request: requests.add(request.url))
    yield page
    page.close()
    assert complaints == []
    assert requests == {(tmp_path / "report.html").as_uri()}


@pytest.fixture
def show(page, tmp_path):
    def show(model, board, **options):
        data = arenac.analyze(model, board, html=tmp_path / "report.html", **options)
        page.goto((tmp_path / "report.html").as_uri())
        return data

    return show


def rectangles(page, selector):
    return page.locator(selector).evaluate_all(RECTANGLES)


def rows(page, section):
    heading, *body = page.locator(f"#{section} tr").evaluate_all(
        "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"
    )
    return [dict(zip(heading, row, strict=True)) for row in body]


def number(text):
    return int(text.replace(",", "") or 0)


def copied(page):
    page.wait_for_selector("#copied:not(:empty)")
    return page.evaluate("navigator.clipboard.readText()")


def assert_draws_each_buffer(page, data):
    arenas = {name: size for memory in data["memories"] for name, size in memory["arenas"].items()}
    for arena, size in arenas.items():
        drawn = {box["tip"].split("\n")[0]: box for box in rectangles(page, f"#{arena} .buffer")}
        expected = {
            each["name"] + f", slot {slot}" * (each["slots"] > 1): (each["offset"] + slot * each["size"], each["size"])
            for each in data["allocations"]
            for slot in range(each["slots"])
            if each["arena"] == arena
        }
        assert drawn.keys() == expected.keys()
        for name, (offset, length) in expected.items():
            assert drawn[name]["bottom"] == pytest.approx(offset / size, abs=0.002)
            assert drawn[name]["top"] == pytest.approx((offset + length) / size, abs=0.035)
        in_place = [{source, layer["output_buffer"]} for layer in data["layers"] for source in layer["input_buffers"]]
        for a, b in (pair for pair in combinations(expected, 2) if set(pair) not in in_place):
            common = min(sum(expected[a]), sum(expected[b])) - max(expected[a][0], expected[b][0])
            if not data["stages"] and common > ALIGNMENT:  # a neighbour may lie in a buffer's padding
                assert min(drawn[a]["right"], drawn[b]["right"]) <= max(drawn[a]["left"], drawn[b]["left"]) + 1


def test_case_a_has_its_lifetimes_drawn_and_its_saving_stated(models, page, show):
    data = show(models / "case_a.tflite", "qemu-m4")
    per_tensor = 10 * 13 * (1 + 120) + 5 * 7 * (120 + 192) + 3 * 4 * 192 + 4 + 4
    percent = round(100 - 100 * data["ram_bytes"] / per_tensor, 1)
    assert data["saving"] == {"per_tensor_bytes": per_tensor, "planned_bytes": data["ram_bytes"], "percent": percent}
    assert f"{percent}% less" in page.inner_text("#saving")
    assert "instead of 28,962 B" in page.inner_text("#saving")
    assert_draws_each_buffer(page, data)


def test_the_first_screen_has_the_verdict_each_size_and_the_time(page, show):
    data = show(DIGITS, EXTERNAL, place="weights=qspi")
    verdict = " ".join(page.inner_text("#verdict").split())
    sizes = {memory["name"]: memory["size"] for memory in data["memories"]}
    on_chip = sum(size for name, size in sizes.items() if name not in ("flash", "itcm", "sdram", "qspi"))
    assert "Fits" in verdict
    assert f"RAM {data['ram_bytes']:,} B of {on_chip:,} B" in verdict
    assert f"Flash {data['estimated_flash_bytes']:,} B of {sizes['flash']:,} B" in verdict
    assert f"qspi {data['image']['size']:,} B of {sizes['qspi']:,} B" in verdict
    time = re.search(r"([\d.]+) ms", verdict)
    assert float(time[1]) == pytest.approx(1000 * data["estimated_cycles"] / data["clock_hertz"], rel=0.005)
    assert page.locator("#memories").evaluate("section => section.getBoundingClientRect().bottom") < 800
    assert next(row["time"] for row in rows(page, "trade") if row["with"] == "this plan") == time[0]
    layers = rows(page, "layers")
    assert sum(float(row["time"].removesuffix(" ms")) for row in layers) == pytest.approx(float(time[1]), rel=0.01)
    assert sum(float(row["share"].removesuffix("%")) for row in layers) == pytest.approx(100, abs=0.5)


@pytest.mark.parametrize("options", [{}, {"optimize": "ram"}])
def test_each_flag_gives_what_its_row_says(options, page, show):
    show(DIGITS, "stm32f407", **options)
    offers = {row["with"]: row for row in rows(page, "trade") if row["with"] != "this plan"}
    assert len({row["time against this plan"] for row in offers.values()}) > 2
    budget = next(flags for flags in offers if "--ram" in flags)
    for flags in ("--io direct", budget):
        given = dict(re.findall(r"--(\w+) (\w+)", flags))
        assert arenac.analyze(DIGITS, "stm32f407", **options | given)["ram_bytes"] == number(offers[flags]["RAM bytes"])
    page.get_by_label(f"Copy {budget}").click()
    assert copied(page) == budget


def test_the_peak_agrees_with_the_lifetimes_and_the_map_names_its_buffers(models, page, show):
    data = show(models / "kws_ref_model.tflite", "stm32h743", optimize="ram", io="direct")
    held, lives = rows(page, "peak"), {row["buffer"]: row["alive"] for row in rows(page, "buffers")}
    assert sum(number(row["bytes in use"]) for row in held) == data["peak"]["bytes"]
    assert len(held) > 4
    for row in held:
        layers = [int(each) for each in re.findall(r"\d+", lives[row["buffer"]])]
        assert lives[row["buffer"]].startswith("before") or layers[0] <= data["peak"]["layers"][0] <= layers[-1]
    assert page.is_visible("#buffer-conv_2_rows.partial b")
    assert page.is_visible(".peak-mark")
    assert "depth first" in page.inner_text(".captions")


def test_the_keyboard_reaches_and_copies_every_shape(page, show):
    show(DIGITS, "qemu-m4")
    tips = {box["tip"] for box in rectangles(page, ".buffer")}
    page.focus("#lifetimes input")
    page.keyboard.press("Tab")
    seen = set()
    for _ in tips:
        assert page.is_visible("#tip")
        seen.add(page.text_content("#tip"))
        page.keyboard.press("ArrowRight")
    assert seen == tips
    page.keyboard.press("Enter")
    assert copied(page) == page.text_content("#tip")
    assert len(rows(page, "steps")) == page.locator(".step:not(.layer)").count()


def test_a_layer_is_found_and_leads_to_the_map(page, show):
    data = show(DIGITS, "stm32h743")
    page.get_by_label("Find a layer").fill("Conv_2")
    (link,) = page.locator("#layers tbody tr:visible a").all()
    link.click()
    result = next(layer["output_buffer"] for layer in data["layers"] if layer["index"] == 2)
    assert page.evaluate("document.activeElement.id") == f"buffer-{result}"
    assert page.inner_text("#tip").startswith(result)


def test_a_wide_table_keeps_its_names_and_prints_whole(page, show):
    show(DIGITS, "stm32h743")
    page.set_viewport_size({"width": 700, "height": 800})
    table, name = page.locator("#layers .table"), page.locator("#layers td").first
    assert table.evaluate("table => { table.scrollLeft = 300; return table.scrollLeft; }") == 300
    assert name.bounding_box()["x"] == table.bounding_box()["x"]
    page.emulate_media(media="print")
    assert page.locator(".table").evaluate_all("all => all.every(each => each.scrollWidth <= each.clientWidth)")


def test_one_list_has_the_streams_interrupts_regions_and_cache_calls(page, show):
    data = show(DIGITS, EXTERNAL, place="weights=qspi", weights="stream", dma_wait="interrupt")
    listed = rows(page, "hardware")

    def named(kind):
        return {row["which"] for row in listed if row["kind"] == kind}

    used = [*data["dma"], *(each for layer in data["layers"] for each in layer["transfers"])]
    assert named("DMA stream") == {f"{each['controller']}:{each['channel']}" for each in used}
    assert len(named("DMA stream")) == 3
    assert all(name.startswith("IRQ ") for name in named("interrupt"))
    assert named("MPU region") == {str(region["region"]) for region in data["mpu"]}
    assert named("cache call") == {"clean", "invalidate"}


def test_peak_and_saving(tmp_path, capsys):
    net = Net()
    x = net.input(1, 16, 16, 8)
    wide = net.node("TILE", [net.pool(x), Tensor((4,), "int32", data=[1, 2, 3, 1])], net.like(x, (1, 16, 24, 8)))
    model = net.save(tmp_path / "m.tflite", net.pool(net.pool(wide)))
    data = arenac.analyze(model, "host", optimize="speed")
    peak = {"bytes": 3072 + 768, "layers": [2], "buffers": ["tile_1", "max_pool_2"]}
    assert data["peak"] == peak | {"arenas": {"net_arena_ram": peak}}
    assert data["saving"]["per_tensor_bytes"] == 2048 + 512 + 3072 + 768 + 192
    assert main(["analyze", str(model), "--board", "host", "--optimize", "speed"]) == 0
    assert "Peak: 3,840 B alive at layer 2. The plan takes 41.7% less than a buffer" in capsys.readouterr().out


def test_a_shared_arena_has_one_name_throughout():
    data = arenac.analyze(DIGITS, "qemu-m4", arena="shared")
    assert set(data["peak"]["arenas"]) == {name for memory in data["memories"] for name in memory["arenas"]}


def test_a_plan_larger_than_its_tensors_says_by_how_much(page, show, tmp_path):
    net = Net()
    data = show(net.save(tmp_path / "m.tflite", net.pool(net.input(1, 2, 2, 1))), "host")
    assert data["saving"]["percent"] < 0
    assert f"{data['ram_bytes'] - 5} B more" in page.inner_text("#saving")


def test_weights_in_ram_do_not_count_against_the_saving():
    usual, copied = (arenac.analyze(DIGITS, "stm32h743", **options) for options in ({}, {"place": "weights=axi"}))
    assert copied["ram_bytes"] > usual["ram_bytes"]
    assert copied["saving"] == usual["saving"]


def test_each_arena_of_a_memory_is_drawn(page, show):
    data = show(DIGITS, EXTERNAL, place=["activations=axi", "input=axi:uncached", "weights:5=sdram"])
    assert len(next(memory for memory in data["memories"] if memory["name"] == "axi")["arenas"]) == 2
    assert_draws_each_buffer(page, data)
    colours = page.locator(".buffer").evaluate_all(
        "boxes => boxes.map(box => [box.classList[2], getComputedStyle(box).backgroundColor])"
    )
    assert len(dict(colours)) == len(set(dict(colours).values())) == 5
    assert "are copied to sdram, once" in page.inner_text("#traffic")


@pytest.mark.parametrize("seed", range(3))
def test_random_graphs(seed, page, show, tmp_path):
    assert_draws_each_buffer(
        page, show(tangled_graph(tmp_path / "m.tflite", seed), "host", kernels="cmsis-nn", optimize="speed")
    )
    data = show(tall_graph(tmp_path / "m.tflite", seed), EXTERNAL, **hierarchy_options(seed))
    assert_draws_each_buffer(page, data)
    transfers = sum(transfer["count"] for layer in data["layers"] for transfer in layer["transfers"])
    assert page.locator(".step.transfer").count() == transfers


def test_pointing_at_a_buffer_describes_it(page, show):
    data = show(DIGITS, "stm32h743", optimize="speed")
    buffer = next(each for each in data["allocations"] if each["name"] == "conv_2")
    page.hover(".buffer.activation[data-tip^='conv_2']")
    tip = page.inner_text("#tip")
    assert f"{buffer['arena']} + {buffer['offset']:#06x}" in tip
    assert f"activation, {buffer['size']:,} B" in tip
    assert "alive: layer 2 to layer 3" in tip
    assert page.is_visible("#tip")
    page.hover("#lifetimes h2")
    assert page.is_hidden("#tip")
    page.locator("#lifetimes input").fill("2")
    page.hover(".buffer.activation[data-tip^='conv_2']")
    page.locator("#lifetimes .window").first.evaluate(
        "window => { window.scrollLeft = window.scrollLeft > 900 ? 0 : 9000; }"
    )
    page.wait_for_function("() => tip.hidden || !tip.textContent.startsWith('conv_2\\n')")


def test_layers_sort_by_number_and_by_text(page, show):
    layers = show(DIGITS, "qemu-m4")["layers"]

    def after_click(heading):
        page.locator("#layers").get_by_role("button", name=heading).click()
        return [row[heading] for row in rows(page, "layers")]

    macs = sorted(layer["macs"] for layer in layers)
    assert list(map(number, after_click("MACs"))) == macs[::-1]
    assert list(map(number, after_click("MACs"))) == macs
    assert after_click("operator") == sorted(layer["operator"] for layer in layers)
    assert page.locator("#layers th[aria-sort]").all_text_contents() == ["operator"]
    offsets = [int(place.split("+")[1], 16) for place in after_click("writes")]
    assert offsets == sorted(offsets, reverse=True)


def test_timeline_of_a_tiled_layer(page, show):
    (layer,) = show(CONVOLUTION, TILED)["layers"]
    calls, transfers = rectangles(page, ".step.compute"), rectangles(page, ".step.transfer")
    assert len(calls) == layer["tiles"]["count"]
    assert all(a["right"] <= b["left"] + 0.1 for a, b in pairwise(calls))
    first_wait, last_wait = rectangles(page, ".step.wait")
    assert first_wait["left"] <= calls[0]["left"] < calls[-1]["left"] < last_wait["left"]
    during_calls = [each for each in transfers if calls[0]["left"] - 0.1 < each["left"] < calls[-1]["right"] - 1]
    assert len(during_calls) == len(transfers) - 2
    assert "DMA -> CPU" in page.locator(".step.invalidate").last.get_attribute("data-tip")
    assert "rough estimate" in page.inner_text("#timeline")


def test_a_crowded_timeline_merges_neighbours(page, show, monkeypatch):
    monkeypatch.setattr(timeline, "MOST_BARS", 4)
    show(CONVOLUTION, TILED)
    assert 1 < page.locator(".step.compute").count() <= 4
    assert "neighbours share a bar" in page.inner_text("#timeline")


def test_bytes_moved_and_their_energy(page, show, tmp_path):
    board = tmp_path / "board.yaml"
    board.write_text(TILED.read_text() + "memories: {sdram: {energy: 150}}\n")
    (layer,) = show(CONVOLUTION, board)["layers"]
    moved = {row["memory"]: row for row in rows(page, "traffic")}
    tensor = 112 * 112 * 64
    sdram, axi = moved["sdram"], moved["axi"]
    assert number(axi["DMA reads (exact)"]) == tensor
    assert number(axi["DMA writes (exact)"]) == layer["moved_bytes"] - tensor
    assert number(axi["CPU stores (estimate)"]) >= tensor
    assert number(sdram["DMA writes (exact)"]) == 2 * tensor
    assert number(sdram["total bytes"]) == layer["moved_bytes"] + 2 * tensor
    amount, unit = sdram["energy (estimate)"].split()
    assert (float(amount), unit) == (pytest.approx(number(sdram["total bytes"]) * 150e-6, rel=0.02), "µJ")
    assert axi["energy (estimate)"] == ""
    assert "axi, for which it gives none" in page.inner_text("#traffic")
    show(CONVOLUTION, TILED)
    assert "energy (estimate)" not in rows(page, "traffic")[0]


def test_a_thousand_layers_zoom(page, show, tmp_path):
    net = Net()
    x = net.input(1, 4, 4, 4)
    for _ in range(1000):
        x = net.pool(x, stride=(1, 1), padding="SAME")
    show(net.save(tmp_path / "m.tflite", x), "host", optimize="speed")
    assert page.locator("#layers tbody tr").count() == 1000
    labels, label = page.locator("#lifetimes .across span:not([hidden])"), page.locator(".buffer b").nth(500)
    assert 5 < labels.count() < 40
    assert label.is_hidden()
    for _ in range(3):
        page.locator("#net_arena_ram .window").dblclick()
    assert labels.count() == 1000
    assert label.is_visible()
    page.locator("#lifetimes input").fill("0")
    assert label.is_hidden()


def test_names_stay_text(page, show, tmp_path):
    name = "\"'></title></script><img src=x onerror=alert(1)>&amp;{{ 7 }}<!-- 图"
    net = Net()
    result = net.pool(net.input(1, 4, 4, 4, name=name))
    result.name = f"{name}\n\x00"
    board = tmp_path / "board.yaml"
    board.write_text(f"extends: host\nname: {json.dumps(name)}\n")
    show(net.save(tmp_path / "a &amp; 模型.tflite", result), board)
    assert page.title() == page.text_content("h1") == f"a &amp; 模型.tflite on {name}"
    assert rows(page, "layers")[0]["tensor"] == f"{name}??"
    page.hover(".buffer.input")
    assert name in page.inner_text("#tip")
    assert page.locator("img").count() == 0


def test_a_budget_and_the_memories_are_one_account(page, show):
    data = show(DIGITS, "stm32f407", stack="8K", globals="6K", margin="25%")
    text = " ".join(page.inner_text("#memories").split())
    for memory in data["budget"]["memories"]:
        assert f"{memory['left']:,} B left" in text
        assert all(f"{item['what']} {item['bytes']:,} B" in text for item in memory["items"])
    limit = next(memory["reserved"] for memory in data["memories"] if memory["name"] == "sram")
    assert f"{limit:,}" not in page.inner_text("body")


def test_a_model_that_does_not_fit_replaces_the_page_with_the_reasons(page, tmp_path, capsys):
    file = tmp_path / "report.html"
    arenac.analyze(DIGITS, "qemu-m4", html=file)
    assert main(["analyze", str(DIGITS), "--board", "qemu-m4", "--ram", "100", "--html", str(file)]) == 2
    assert "Nothing was written" not in capsys.readouterr().err
    page.goto(file.as_uri())
    assert page.inner_text("h1") == "Does not fit"
    assert re.search(r"(?s)too many.*The peak is at.*--ram \d+K", page.inner_text("#verdict"))


def test_a_second_model_shows_what_the_first_takes(page, tmp_path):
    project, file = tmp_path / "arenac.yaml", tmp_path / "report.html"
    project.write_text(
        "board: stm32f407\nmodels: [{model: 'example:digits', name: a}, {model: 'example:digits', name: b}]"
    )
    assert main(["analyze", "--project", str(project), "--name", "b", "--html", str(file)]) == 0
    page.goto(file.as_uri())
    first = arenac.analyze(DIGITS, "stm32f407")
    for memory in (memory for memory in first["fit"] if memory["model_bytes"]):
        assert f"other models {memory['model_bytes']:,} B" in page.inner_text("#memories")


class TestFile:
    def analyze(self, file, *more):
        return main(["analyze", str(DIGITS), "--board", "stm32h743", "--html", str(file), *more])

    def test_the_same_input_gives_the_same_bytes(self, tmp_path, capsys):
        first, second = tmp_path / "new 目录" / "deeper" / "a.html", tmp_path / "b.html"
        assert self.analyze(first, "--json") == 0
        assert json.loads(capsys.readouterr().out) == arenac.analyze(DIGITS, "stm32h743", html=second)
        assert first.read_bytes() == second.read_bytes()
        assert str(ROOT).encode() not in first.read_bytes()

    def test_only_a_report_is_replaced_unasked(self, tmp_path, capsys):
        file = tmp_path / "index.html"
        file.write_text("<p>My notes on the arenac report</p>")
        assert self.analyze(file) == 2
        assert "--force" in capsys.readouterr().err
        assert file.read_text() == "<p>My notes on the arenac report</p>"
        assert self.analyze(file, "--force") == 0
        report = file.read_bytes()
        file.write_bytes(b"\xef\xbb\xbf" + report.replace(b"\n", b"\r\n"))
        assert self.analyze(file) == 0
        assert file.read_bytes() == report

    def test_a_folder_is_never_replaced(self, tmp_path, capsys):
        assert self.analyze(tmp_path, "--force") == 2
        assert "Name a file" in capsys.readouterr().err
