"""The report of `analyze --html`, in a real browser."""

import json
import shutil
from itertools import combinations, pairwise

import pytest
from playwright.sync_api import sync_playwright

import arenac
from arenac.cli import main
from arenac.compiler import compile_model
from arenac.emit.names import Names
from arenac.report.html import timeline
from arenac.report.html.page import report_page
from nets import Net, hierarchy_options, tall_graph, tangled_graph
from support import DIGITS, EXTERNAL, ROOT, TILED, need
from tflite_writer import Tensor

CONVOLUTION = ROOT / "examples" / "tiled_convolution" / "convolution.tflite"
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
    page = browser.new_page(viewport={"width": 1280, "height": 900}, offline=True)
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
            if not data["stages"] and expected[a][0] < sum(expected[b]) and expected[b][0] < sum(expected[a]):
                assert min(drawn[a]["right"], drawn[b]["right"]) <= max(drawn[a]["left"], drawn[b]["left"]) + 1


def test_case_a_has_its_lifetimes_drawn_and_its_saving_stated(models, page, show):
    data = show(models / "case_a.tflite", "qemu-m4")
    per_tensor = 10 * 13 * (1 + 120) + 5 * 7 * (120 + 192) + 3 * 4 * 192 + 4 + 4
    percent = round(100 - 100 * data["ram_bytes"] / per_tensor, 1)
    assert data["saving"] == {"per_tensor_bytes": per_tensor, "planned_bytes": data["ram_bytes"], "percent": percent}
    assert f"{percent}% less" in page.inner_text("#saving")
    assert "instead of 28,962 B" in page.inner_text("#saving")
    assert_draws_each_buffer(page, data)


def test_the_trade_and_the_rows_in_use_are_drawn(page, show):
    data = show(DIGITS, "qemu-m4", ram="2K")
    bars = rectangles(page, "#trade .option")
    assert [bar["tip"].split("--ram ")[1] for bar in bars] == [str(point["ram_bytes"]) for point in data["trade"]]
    assert bars[0]["top"] > bars[-1]["top"]
    assert page.locator("#trade .option.activation").count() == 1
    assert page.locator(".buffer[style*=polygon]").count() >= len(data["stages"]) > 0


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
    regions = [(number(row["region"]), number(row["bytes covered"]), row["access"]) for row in rows(page, "mpu")]
    assert regions == [(region["region"], region["size"], region["access"]) for region in data["mpu"]]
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


def test_a_thousand_layers_zoom_together(page, show, tmp_path):
    net = Net()
    x = net.input(1, 4, 4, 4)
    for _ in range(1000):
        x = net.pool(x, stride=(1, 1), padding="SAME")
    show(net.save(tmp_path / "m.tflite", x), "host", optimize="speed")
    assert page.locator("#layers tbody tr").count() == 1000
    labels, label = page.locator("#alive .across span:not([hidden])"), page.locator(".buffer b").nth(500)
    assert 5 < labels.count() < 40
    assert label.is_hidden()
    for _ in range(3):
        page.locator("#net_arena_ram .window").dblclick()
    assert labels.count() == 1000
    assert label.is_visible()
    page.locator("#alive .window").evaluate("window => { window.scrollLeft = 777; }")
    page.wait_for_function("() => document.querySelector('#net_arena_ram .window').scrollLeft === 777")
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


def test_a_budget_that_overflows(page, tmp_path):
    items = [{"what": "<stack>", "bytes": 1000}, {"what": "model", "bytes": 3000}]
    memories = [{"name": "ram", "size": 3200, "items": items, "left": -800}]
    budget = {
        "margin_percent": 25,
        "model_stack_bytes": 200,
        "fits": False,
        "memories": memories,
    }
    data = arenac.analyze(DIGITS, "qemu-m4") | {"budget": budget}
    text = report_page(Names("net", compile_model(DIGITS, "qemu-m4", {}).plan), data)
    (tmp_path / "report.html").write_text(text, encoding="utf-8")
    page.goto((tmp_path / "report.html").as_uri())
    assert "Does not fit" in page.inner_text(".figures")
    assert all(part in page.inner_text("#budget") for part in ("<stack> 1,000", "800 B too many", "25%"))
    stack, model, beyond = rectangles(page, "#budget .box")
    assert (stack["right"], beyond["left"]) == pytest.approx((model["right"] * 0.25, model["right"] * 0.8), abs=1)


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
