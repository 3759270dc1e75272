"""Damaged board files, project files and parts of CubeMX projects, for fuzz.py."""

import copy
import json
import re
import tempfile
from functools import cache
from pathlib import Path

import yaml

from arenac.options import Options
from cube_projects import drop, make_project, mpu_region, snapshot
from damage import NUMBERS, WORDS, pick, write_damaged
from nets import Net
from support import ROOT

_BOARDS = ("host", "qemu-m4", "rp2350", "stm32f407", "stm32f746", "stm32h743", "stm32h747", "stm32h743-sdram-qspi")
_SETTINGS = (
    *("true", "off", "flash", "sram", "dtcm", "dma2:7", "dma2:99", "mdma", "ram", "code", "custom", "second-core"),
    *("0x20000000", "0x08000000", "0x20000020", "32", "1K", "2G", "3x4K", "input=flash", "0-9=stream", "dtcm=1G"),
    *("cortex-m0", "host", "cortex-m55", "shared", "slots", "uncached", "dcmi", "m4", "1x1", "A=a.c,a.py", "FLASH"),
)
_SIZES = ("0", "1", "31", "33", "255", "256", "1K", "64M", "1G", "4G")
_COUNTS = ("0", "1", "2", "3", "7", "16", "4294967296", "9" * 18)
_PLAUSIBLE = {
    **dict.fromkeys(("size", "reserved", "ram", "flash", "stack", "weight_slice"), _SIZES),
    **dict.fromkeys(("channels", "regions", "request", "item", "mpu_region", "step_cycles", "input_rows"), _COUNTS),
    **dict.fromkeys(("cacheable", "external", "memory_to_memory", "log", "guards", "share_io"), ("true", "false")),
    **dict.fromkeys(("address", "request_mux", "data"), ("0", "0x20", "0x60000000", "0xE0000000", "0xFFFF0000")),
    **dict.fromkeys(("reaches", "bits", "interrupts", "streams", "errata"), ([], ["1"], ["flash"], ["dma9:0"])),
    "speed": ("1e-6", "1e6"),
    "kind": ("ram", "flash", "code"),
    "core": ("host", "cortex-m0", "cortex-m7", "cortex-m33", "cortex-m55"),
    "driver": ("stm32-stream", "stm32-mdma", "stm32-bdma", "second-core"),
    "margin": ("0", "1000", "1e-300"),
}
_ALIAS_BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))
_HOSTILE_YAML = (
    _ALIAS_BOMB,
    "m0: &m0 {}\n" + "".join(f"m{n + 1}: &m{n + 1} {{<<: [{f'*m{n}, ' * 9}]}}\n" for n in range(12)),
    f"description: &long {'x' * 100_000}\nerrata: [{'*long, ' * 10_000}]\n",
    "defaults: &self {place: *self}\n",
    "errata: " + "[" * 50_000,
    "errata: [" + "x," * 100_000 + "]\n",
    "? [a, b]\n: c\n",
    "description: !!python/object/apply:print [x]\n",
    'description: "\\ud800\\0"\n',
    'description: "\\UFFFFFFFF"\n',
    "---\ncore: host\n",
)
_ENTITIES = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))


@cache
def _tiny_model():
    net = Net()
    return bytes(net.serialize([net.dense(net.input(1, 4), 2)]))


def _with_model(folder):
    (folder / "tiny.tflite").write_bytes(_tiny_model())
    return "tiny.tflite"


def _places(tree):
    for key in list(tree) if isinstance(tree, dict) else range(len(tree)):
        yield tree, key
        if isinstance(tree[key], dict | list):
            yield from _places(tree[key])


def damaged_tree(rng, sound, values=()):
    """One or two keys are lost, misspelt, or get a value of another size or type, or one from elsewhere."""
    tree = copy.deepcopy(sound)
    for _ in range(pick(rng, (1, 1, 2))):
        places = list(_places(tree))
        (holder, key), (other, other_key) = pick(rng, places), pick(rng, places)
        match rng.integers(14):
            case 0 if len(places) > len(list(_places([holder[key]]))):
                del holder[key]
            case 1 if isinstance(holder, dict):
                holder[pick(rng, (key[1:], key.upper(), str(other_key), pick(rng, WORDS)))] = holder.pop(key)
            case 2:
                holder[key] = copy.deepcopy(pick(rng, (None, [], {}, [holder[key]], {"a": holder[key]}, [[]], True)))
            case 3 | 4:
                holder[key] = copy.deepcopy(other[other_key])
            case 5 | 6 | 7:
                holder[key] = pick(rng, pick(rng, (NUMBERS, WORDS, values or _SETTINGS)))
            case _:  # likely to pass the schema, and so to reach the planner
                alike = [each[name] for each, name in places if name == key]
                holder[key] = copy.deepcopy(pick(rng, pick(rng, (alike, _PLAUSIBLE.get(key, [None])))))
    return tree


def _some_options(rng):
    keys = [pick(rng, list(Options.model_fields)) for _ in range(rng.integers(1, 3))]
    return {key: pick(rng, _PLAUSIBLE.get(key) or pick(rng, (NUMBERS, WORDS, _SETTINGS))) for key in keys}


def _write_yaml(rng, path, text, options_key):
    def aware():
        if rng.random() < 0.06:
            return pick(rng, ("", text)) + pick(rng, _HOSTILE_YAML)
        tree = _parsed(text)
        if rng.random() < 0.25:
            return json.dumps(tree | {options_key: _some_options(rng)}, ensure_ascii=False)
        return json.dumps(damaged_tree(rng, tree), ensure_ascii=False)

    write_damaged(rng, path, text, aware)


@cache
def _parsed(text):
    return yaml.load(text, yaml.BaseLoader)


def _generate(rng):
    return ["generate", *pick(rng, ([], ["--dry-run"]))]


def damaged_board(rng, folder):
    text = (ROOT / "boards" / f"{pick(rng, _BOARDS)}.yaml").read_text(encoding="utf-8")
    _write_yaml(rng, folder / "board.yaml", text, "defaults")
    if rng.random() < 0.05:
        parent = pick(rng, ("board.yaml", "child.yaml", "./../" + folder.name + "/child.yaml", pick(rng, WORDS)))
        (folder / "child.yaml").write_text(json.dumps({"extends": parent}))
        return ["boards", "child.yaml"]
    command = pick(rng, (["boards"], ["analyze"], ["analyze"], [*_generate(rng), "-o", "out"]))
    return [*command, *([] if command == ["boards"] else [_with_model(folder), "--board"]), "board.yaml"]


def damaged_project(rng, folder):
    text = f"""format: 1
board: {pick(rng, ("host", "qemu-m4", "stm32f407"))}
options: {{optimize: ram, stack: 2K, margin: 25%}}
models:
  - model: {_with_model(folder)}
    name: first
    output: out/first
    options:
      ram: 16K
      weights: [in-place]
"""
    text += pick(rng, ("", "", "  - {model: tiny.tflite, name: second, options: {arena: shared}}\n"))
    _write_yaml(rng, folder / "arenac.yaml", text, "options")
    # Never a real write: the damage may have made the output any folder of this machine.
    return pick(rng, (["generate", "--dry-run"], ["analyze", "--name", "first"]))


def _cube_case(rng, folder, name, toolchain="STM32CubeIDE", aware=None):
    chip = pick(rng, ("f4", "f4", "g4", "g4", "f7", "h7"))
    ioc = ["Dma.ADC1.0.Instance=DMA2_Stream7", *mpu_region(1, 0x30000000, "32KB", IsCacheable="MPU_ACCESS_CACHEABLE")]
    path = make_project(folder / "demo", chip, toolchain, ioc) / name
    text = path.read_text()
    write_damaged(rng, path, text, aware and (lambda: aware(text)))
    command = pick(rng, (_generate(rng), ["analyze"]))
    return [*command, _with_model(folder), "--cubeide", "demo"]


def damaged_ioc(rng, folder):
    def aware(text):
        value = pick(rng, pick(rng, (NUMBERS, WORDS, ("STM32F407V(E-G)Tx", "STM32H745ZITx", "STM32L011D3Px", "\\"))))
        line = pick(rng, text.splitlines())
        return text.replace(line, f"{line.partition('=')[0]}={value}")

    return _cube_case(rng, folder, "demo.ioc", aware=aware)


def damaged_build_file(rng, folder):
    def aware(text):
        value = pick(rng, list(re.finditer(r'(?<==")[^"]*', text)))
        entities = f'<!DOCTYPE cproject [<!ENTITY e0 "x">{_ENTITIES}]><cproject name="&e10;">'
        edits = [
            lambda: text[: value.start()] + pick(rng, WORDS) + text[value.end() :],
            lambda: text.replace("<cproject>", entities),
            lambda: text.replace("<cproject>", "<cproject>" + "<a>" * 100_000),
            lambda: text.replace("<toolChain>", "<toolChain>" + "<option/>" * 20_000),
            lambda: text.replace("<folderInfo", "<configuration><toolChain/></configuration>" * 500 + "<folderInfo"),
            lambda: text.replace('"1.0"', f'"1.0" encoding="{pick(rng, ("utf-16", "gbk", "latin-1", "idna", "x"))}"'),
        ]
        return pick(rng, edits[:1] * 5 + edits)()

    if rng.random() < 0.6:
        return _cube_case(rng, folder, ".cproject", aware=aware)
    others = {"CMakeLists.txt": "CMake", "cmake/gcc-arm-none-eabi.cmake": "CMake", "Makefile": "Makefile"}
    others |= {".project": "STM32CubeIDE", "Core/Src/main.c": "Makefile"}
    return _cube_case(rng, folder, *pick(rng, list(others.items())))


def damaged_script(rng, folder):
    def aware(text):
        number = pick(rng, list(re.finditer(r"(?<== )(?:0x\w+|\d+K)", text)))
        values = ("0", "1", "4096M", "0x20000010", "0x8000000", "0xFFFFFFFF", "1/0", "1<<-1", "1<<99", "-4", "_estack")
        values += ("ORIGIN(RAM)", "LENGTH(NONE)", "(" * 200 + "1" + ")" * 200, "1if 1else 2", "'\\d'", "True", "1 is 1")
        chain = "".join(f"s{n + 1} = s{n} * s{n};\n" for n in range(pick(rng, (5, 2000))))
        additions = (
            "INCLUDE FLASH.ld\n" * 3,
            f"INCLUDE {pick(rng, WORDS)}\n",
            f"s0 = s5;\n{chain}_Min_Heap_Size = s5;\n",
            "MEMORY { RAM : ORIGIN = 0x20000000, LENGTH = 1K }\n",
            "MEMORY { MORE : ORIGIN = 0x20000100, LENGTH = 1K }\n",
            'REGION_ALIAS("RAM", FLASH);\n',
            "/* arenac begin */\n",
            "SECTIONS {\n" * 5000,
        )
        if rng.random() < 0.3:
            return pick(rng, ("{0}{1}", "{1}{0}")).format(text, pick(rng, additions))
        return text[: number.start()] + pick(rng, values) + text[number.end() :]

    return _cube_case(rng, folder, "FLASH.ld", aware=aware)


@cache
def _project_with_a_model():
    with tempfile.TemporaryDirectory() as name:
        drop(make_project(Path(name, "demo"), "f4"), Path(name, _with_model(Path(name))), name="first")
        return snapshot(Path(name))


def damaged_ledger(rng, folder):
    """The record that an earlier drop-in left in the project."""
    for name, content in sorted(_project_with_a_model().items()):
        (folder / name).mkdir() if content is False else (folder / name).write_bytes(content)
    (path,) = folder.glob("demo/arenac/.*.json")
    text = path.read_text()
    write_damaged(rng, path, text, lambda: json.dumps(damaged_tree(rng, json.loads(text), (-1, 0, 2**40))))
    return [*_generate(rng), "tiny.tflite", "--cubeide", "demo", "--name", pick(rng, ("first", "second"))]
