"""Builds a project as STM32CubeIDE would, from what its .cproject and .project say. It shares no code with arenac."""

import hashlib
import re
import shlex
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

from support import call, succeed

PREFIX = "com.st.stm32cube.ide.mcu.gnu.managedbuild."
CORES = {"F4": "cortex-m4", "G4": "cortex-m4", "L4": "cortex-m4", "G0": "cortex-m0plus", "F7": "cortex-m7"}
CORES |= {"H7": "cortex-m7", "H5": "cortex-m33", "U5": "cortex-m33", "N6": "cortex-m55"}


class Configuration:
    def __init__(self, folder, name):
        self.folder, self.output = Path(folder), Path(folder) / name
        self.node = ElementTree.parse(self.folder / ".cproject").find(f".//configuration[@name='{name}']")
        self.options = {each.get("superClass").removeprefix(PREFIX): each for each in self.node.iter("option")}

    def value(self, option):
        return self.options[option].get("value", "") if option in self.options else ""

    def choice(self, option):
        return self.value(option).partition(".value.")[2]

    def values(self, option):
        return [each.get("value") for each in self.options.get(option, [])]

    def path(self, value):
        value = re.sub(r"\$\{workspace_loc:/\$\{ProjName\}(.*)\}", r"..\1", value.strip('"'))
        return value.replace("\\", "/")

    @property
    def cpu_flags(self):
        core = "cortex-m4" if self.value("option.target_coreid") == "1" else CORES[self.value("option.target_mcu")[5:7]]
        core = "cortex-m4" if "CORE_CM4" in self.values("tool.c.compiler.option.definedsymbols") else core
        fpu = [f"-mfpu={self.choice('option.fpu')}"] if self.choice("option.fpu") else []
        abi = self.choice("option.floatabi") or "soft"
        return [f"-mcpu={core}", "-mthumb", *fpu, f"-mfloat-abi={abi}", "--specs=nano.specs"]

    @property
    def c_flags(self):
        return [
            *("-std=gnu11", "-Wall", "-ffunction-sections", "-fdata-sections"),
            "-O" + (self.choice("tool.c.compiler.option.optimization.level") or "o0")[1:],
            *(f"-D{symbol}" for symbol in self.values("tool.c.compiler.option.definedsymbols")),
            *(f"-I{self.path(folder)}" for folder in self.values("tool.c.compiler.option.includepaths")),
        ]

    @property
    def link_flags(self):
        return [
            *("-T", self.path(self.value("tool.c.linker.option.script"))),
            *("--specs=nosys.specs", "-Wl,--gc-sections", "-static"),
            *(f"-L{self.path(folder)}" for folder in self.values("tool.c.linker.option.directories")),
            *(word for flags in self.values("tool.c.linker.option.otherflags") for word in shlex.split(flags)),
            *(f"-l{library}" for library in self.values("tool.c.linker.option.libraries")),
            *("-Wl,--start-group", "-lc", "-lm", "-Wl,--end-group"),
        ]

    @property
    def sources(self):
        """Every source below a source entry, with linked files and folders in their places."""
        places = {"": self.folder}
        for link in ElementTree.parse(self.folder / ".project").iter("link"):
            location = unquote(link.findtext("locationURI") or link.findtext("location"))
            up = re.sub(r"^(?:\$\{)?PARENT-(\d)-PROJECT_LOC\}?", lambda match: "../" * int(match[1]) + ".", location)
            places[link.findtext("name")] = self.folder / up
        everything = {
            Path(name, path.relative_to(place)): path.resolve()
            for name, place in places.items()
            for path in ([place] if place.is_file() else place.rglob("*"))
            if path.suffix in (".c", ".s", ".S")
        }
        entries = [(each.get("name"), each.get("excluding", "")) for each in self.node.iter("entry")] or [("", "")]
        return sorted(
            path
            for name, path in everything.items()
            if any(
                name.is_relative_to(top)
                and not any(name.is_relative_to(Path(top, x)) for x in excluded.split("|") if x)
                for top, excluded in entries
            )
        )

    def compile(self, source, cache):
        """An object is reused while its flags and every file that it read are the same."""
        flags = self.cpu_flags + (self.c_flags if source.suffix == ".c" else ["-x", "assembler-with-cpp"])
        stem = cache / hashlib.sha256(repr((source, flags)).encode()).hexdigest()[:24]
        made, inputs, state = (stem.with_suffix(suffix) for suffix in (".o", ".d", ".state"))

        def current_state():
            names = shlex.split(inputs.read_text().replace("\\\n", " "))[1:]
            paths = [self.output / name for name in names]
            return hashlib.sha256(b"".join(path.read_bytes() for path in paths if path.exists())).hexdigest()

        if not state.exists() or state.read_text() != current_state():
            command = ["arm-none-eabi-gcc", *flags, "-MMD", "-MT", "o", "-c", source, "-o", made]
            messages = succeed(call(*command, cwd=self.output))
            assert not (messages and "arenac" in source.parts and "cmsis_nn" not in source.parts), messages
            state.write_text(current_state())
        return made

    def link(self, cache=None):
        """Returns the linker's process. The program is firmware.elf, in the configuration's folder."""
        self.output.mkdir(exist_ok=True)
        objects = [self.compile(source, cache or self.output) for source in self.sources]
        command = ["arm-none-eabi-gcc", "-o", "firmware.elf", *objects, *self.cpu_flags, *self.link_flags]
        return call(*command, cwd=self.output)


def build(folder, configuration="Debug"):
    messages = succeed(Configuration(folder, configuration).link())
    assert "ld: warning" not in re.sub(r".*RWX.*", "", messages), messages
    return folder / configuration / "firmware.elf"
