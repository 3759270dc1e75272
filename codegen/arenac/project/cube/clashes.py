"""Refuses a model whose DMA channels, MPU regions or file names the project or another model uses."""

from collections.abc import Iterator, Mapping, Sequence

from arenac.compilation import Compilation
from arenac.plan.settings import CHANNELS
from arenac.project.cube.ledger import Resident
from arenac.project.cube.project import CubeProject
from arenac.project.cube.usage import IOC
from arenac.support.errors import OptionError
from arenac.support.schema import flag


def require_no_clash(
    project: CubeProject, compilations: Sequence[Compilation], models: Mapping[str, Resident], force: bool
) -> None:
    """Raises on a clash. `force` ignores those found only in sources, which may name a stream and not use it."""
    for compilation in compilations:
        if clashes := list(_clashes(project, compilation, models, force)):
            raise OptionError("\n".join(clashes))


def _clashes(
    project: CubeProject, compilation: Compilation, models: Mapping[str, Resident], force: bool
) -> Iterator[str]:
    name, usage = compilation.options.name, project.usage
    channels = {channel: user for channel, user in usage.channels.items() if user == IOC or not force}
    regions = {number: user for number, user in usage.regions.items() if user == IOC or not force}
    for other, model in models.items():
        if other != name:
            channels |= dict.fromkeys(model.channels, f"the model {other}")
            regions |= dict.fromkeys(model.mpu_regions, f"the model {other}")
    for channel in filter(channels.__contains__, models[name].channels):
        keys = [key for key in CHANNELS if getattr(compilation.options, key) == channel] or CHANNELS
        controller = channel.partition(":")[0]
        numbers = compilation.plan.board.dma[controller].numbers
        free = [str(n) for n in numbers if f"{controller}:{n}" not in (*channels, *models[name].channels)]
        yield (
            f"{name} would use {channel}, which {channels[channel]} uses. Name another with "
            f"{' or '.join(map(flag, keys))} (free on {controller}: {', '.join(free) or 'none'}), or release that one"
            + (
                ". If that file only names it, give --force"
                if channels[channel] == usage.channels.get(channel) != IOC
                else ""
            )
        )
    for number in filter(regions.__contains__, models[name].mpu_regions):
        yield (
            f"{name} would use MPU region {number}, which {regions[number]} uses. It needs "
            f"{len(models[name].mpu_regions)} in a row from --mpu-region. "
            f"Taken are {', '.join(map(str, sorted(regions)))}"
        )
    for path in models[name].files:
        if "/" not in path and path.lower() in usage.file_names and path not in project.ledger.digests and not force:
            yield (
                f"the project has {usage.file_names[path.lower()]} already. Choose another --name than {name}, "
                "or give --force if the two cannot be confused"
            )
