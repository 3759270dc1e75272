"""Small projects in the shapes that CubeMX gives them."""

from arenac.project.cube.drop import drop_in
from arenac.project.file import one_model
from arenac.project.firmware import compile_project
from cproject_builder import PREFIX
from support import DIGITS

F407 = {"CCMRAM": (0x10000000, "64K"), "RAM": (0x20000000, "128K"), "FLASH": (0x8000000, "1024K")}
F746 = {"RAM": (0x20000000, "320K"), "FLASH": (0x8000000, "1024K")}
H743 = {
    "FLASH": (0x8000000, "2048K"),
    "DTCMRAM": (0x20000000, "128K"),
    "RAM": (0x24000000, "512K"),
    "RAM_D2": (0x30000000, "288K"),
    "RAM_D3": (0x38000000, "64K"),
    "ITCMRAM": (0, "64K"),
}
CHIPS = {
    "f4": ("STM32F407VGTx", F407, "cortex-m4", "fpv4-sp-d16"),
    "f7": ("STM32F746NGHx", F746, "cortex-m7", "fpv5-sp-d16"),
    "h7": ("STM32H743ZITx", H743, "cortex-m7", "fpv5-d16"),
    "g4": ("STM32G474RETx", {"RAM": (0x20000000, "128K"), "FLASH": (0x8000000, "512K")}, "cortex-m4", "fpv4-sp-d16"),
    "g0": ("STM32G071RBTx", {"RAM": (0x20000000, "36K"), "FLASH": (0x8000000, "128K")}, "cortex-m0plus", ""),
    "u5": ("STM32U575ZITxQ", {"RAM": (0x20000000, "768K"), "FLASH": (0x8000000, "2M")}, "cortex-m33", "fpv5-sp-d16"),
    "CM7": ("STM32H745ZITx", {"FLASH": (0x8000000, "1024K"), "RAM": (0x20000000, "128K")}, "cortex-m7", "fpv5-d16"),
    "CM4": ("STM32H745ZITx", {"FLASH": (0x8100000, "1M"), "RAM": (0x10000000, "288K")}, "cortex-m4", "fpv4-sp-d16"),
}

STARTUP = """
#include <stdint.h>
#include <string.h>
extern char _estack[], _sidata[], _sdata[], _edata[], _sbss[], _ebss[];
int main(void);
void semihost(int operation, const void *argument)
{
    register int r0 __asm("r0") = operation;
    register const void *r1 __asm("r1") = argument;
    __asm volatile("bkpt 0xAB" : "+r"(r0) : "r"(r1) : "memory");
}
void Reset_Handler(void)
{
    *(volatile uint32_t *)0xE000ED88 |= 0xFu << 20;
    memcpy(_sdata, _sidata, _edata - _sdata);
    memset(_sbss, 0, _ebss - _sbss);
    const int status[] = {0x20026, main()};
    semihost(0x20, status);
}
const void *const vectors[] __attribute__((section(".isr_vector"))) = {_estack, Reset_Handler};
"""


def main_c(*names):
    includes = "".join(f'#include "{name}.h"\n' for name in names)
    return includes + f"int main(void) {{ return {' || '.join(f'{n}_init() || {n}_run()' for n in names)}; }}\n"


def script(regions, data="RAM", more=""):
    memory = "".join(f"  {name} (xrw) : ORIGIN = {at:#x}, LENGTH = {size}\n" for name, (at, size) in regions.items())
    return f"""ENTRY(Reset_Handler)
_estack = ORIGIN({data}) + LENGTH({data}); /* the stack grows down from here */
_Min_Heap_Size = 0x200;
_Min_Stack_Size = 0x1000;

MEMORY
{{
{memory}}}

SECTIONS
{{
  .isr_vector : {{ KEEP(*(.isr_vector)) }} >FLASH
  .text : {{ *(.text*) *(.rodata*) KEEP(*(.init)) KEEP(*(.fini)) }} >FLASH
  .ARM : {{ *(.ARM.exidx*) *(.eh_frame) }} >FLASH
  .init_array : {{ KEEP(*(.init_array*)) KEEP(*(.fini_array*)) }} >FLASH
  _sidata = LOADADDR(.data);
  .data : {{ _sdata = .; *(.data*) _edata = .; }} >{data} AT> FLASH
  .bss :
  {{
    _sbss = .;
    __bss_start__ = .;
    *(.bss*) *(COMMON)
    _ebss = .;
    __bss_end__ = .;
  }} >{data}

  /* Room for the heap {{ and the stack }} */
  ._user_heap_stack :
  {{
    . = ALIGN(8);
    end = .;
    _end = .;
    . = . + _Min_Heap_Size + _Min_Stack_Size;
  }} >{data}
{more}
  .ARM.attributes 0 : {{ *(.ARM.attributes) }}
}}
"""


def _option(name, value):
    return f'<option id="{PREFIX}{name}.7" superClass="{PREFIX}{name}" value="{value}"/>'


def _configuration(name, level, chip):
    part, _, _, fpu = CHIPS[chip]
    compiler = f"{PREFIX}tool.c.compiler"
    return f"""	<configuration name="{name}">
		<folderInfo resourcePath="">
			<toolChain>
				{_option("option.target_mcu", part)}
				{_option("option.fpu", f"{PREFIX}option.fpu.value.{fpu}")}
				{_option("option.floatabi", f"{PREFIX}option.floatabi.value.hard")}
				<tool id="{compiler}.{len(name)}" superClass="{compiler}">
					{_option("tool.c.compiler.option.optimization.level", level)}
					<option superClass="{compiler}.option.definedsymbols">
						<listOptionValue value="CORE_{chip}"/>
					</option>
					<option IS_VALUE_EMPTY="false" superClass="{compiler}.option.includepaths">
						<listOptionValue builtIn="false" value="../Core/Inc"/>
					</option>
				</tool>
				<tool superClass="{PREFIX}tool.c.linker">
					{_option("tool.c.linker.option.script", "${workspace_loc:/${ProjName}/FLASH.ld}")}
				</tool>
			</toolChain>
		</folderInfo>
		<sourceEntries>
			<entry flags="VALUE_WORKSPACE_PATH|RESOLVED" kind="sourcePath" name="Core"/>
			<entry flags="VALUE_WORKSPACE_PATH|RESOLVED" kind="sourcePath" name="Drivers"/>
		</sourceEntries>
	</configuration>
"""


def _build_files(toolchain, chip):
    _, _, core, fpu = CHIPS[chip]
    flags = f"-mcpu={core} -mfpu={fpu} -mfloat-abi=hard -ffunction-sections --specs=nano.specs"
    linking = "--specs=nosys.specs -Wl,--gc-sections"
    if toolchain == "STM32CubeIDE":
        configurations = _configuration("Debug", "", chip) + _configuration("Release", "level.value.os", chip)
        return {
            ".project": "<projectDescription><name>demo</name></projectDescription>\n",
            ".cproject": f'<?xml version="1.0"?>\n<?fileVersion 4.0.0?><cproject>\n{configurations}</cproject>\n',
        }
    if toolchain == "CMake":
        return {
            "CMakeLists.txt": """cmake_minimum_required(VERSION 3.22)
set(CMAKE_PROJECT_NAME demo)
project(${CMAKE_PROJECT_NAME} C)
add_executable(${CMAKE_PROJECT_NAME} Core/Src/main.c Core/Src/startup.c)
target_link_libraries(${CMAKE_PROJECT_NAME} m)""",
            "cmake/gcc-arm-none-eabi.cmake": f"""set(CMAKE_SYSTEM_NAME Generic)
set(CMAKE_C_COMPILER arm-none-eabi-gcc)
set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
set(CMAKE_C_FLAGS "{flags}")
# set(CMAKE_EXE_LINKER_FLAGS "-T RAM.ld")
set(CMAKE_EXE_LINKER_FLAGS "{linking} -T \\"${{CMAKE_SOURCE_DIR}}/FLASH.ld\\"")
""",
        }
    return {
        "Makefile": f"""C_SOURCES = \\
Core/Src/main.c \\
Core/Src/startup.c
C_INCLUDES = -ICore/Inc
CFLAGS += {flags} $(C_INCLUDES)
LDSCRIPT = FLASH.ld
all: demo
OBJECTS = $(notdir $(C_SOURCES:.c=.o))
vpath %.c $(sort $(dir $(C_SOURCES)))
%.o: %.c
	arm-none-eabi-gcc -c $(CFLAGS) $< -o $@
demo: $(OBJECTS)
	arm-none-eabi-gcc $(OBJECTS) {flags} {linking} -T$(LDSCRIPT) -o $@
"""
    }


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())


def make_project(folder, chip, toolchain="STM32CubeIDE", ioc=(), **script_options):
    """`dual` has a folder for each core."""
    for core in ("CM7", "CM4") if chip == "dual" else [chip]:
        sources = {"Core/Src/main.c": main_c("net"), "Core/Src/startup.c": STARTUP}
        files = sources | {"FLASH.ld": script(CHIPS[core][1], **script_options)} | _build_files(toolchain, core)
        write(folder / core if chip == "dual" else folder, files)
    settings = ["#A comment", f"Mcu.UserName={CHIPS[core][0]}", f"ProjectManager.TargetToolchain={toolchain}", *ioc]
    write(folder, {"demo.ioc": "\n".join(settings) + "\n"})
    return folder


def mpu_region(number, address, size, **fields):
    fields |= {"Enable": "MPU_REGION_ENABLE", "BaseAddress": hex(address), "Size": f"MPU_REGION_SIZE_{size}"}
    return [f"CORTEX_M7.{key}-Cortex_Memory_Protection_Unit_Region{number}_Settings={v}" for key, v in fields.items()]


def drop(folder, model=DIGITS, board=None, dry_run=False, force=False, check=False, **options):
    firmware = compile_project(one_model(model, board, None, folder, options))
    return drop_in(firmware.cube, firmware.compilations, dry_run=dry_run, force=force, check=check)


def snapshot(folder):
    return {path.relative_to(folder).as_posix(): path.is_file() and path.read_bytes() for path in folder.rglob("*")}
