"""The record of the models in a CubeMX project, so that one can be added or replaced on its own."""

from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field, ValidationError

from arenac.project.cube import text as files
from arenac.project.folder import stays_inside
from arenac.project.writing import LEDGER
from arenac.support.errors import ArenacError


def _inside(path: str) -> str:
    if not stays_inside(path):
        raise ValueError("it leaves the folder")
    return path


class Resident(BaseModel):
    """A model in the project, with the resources and files that it takes."""

    position: Annotated[int, Field(ge=0, le=1000)]
    channels: list[str]
    waits_by_interrupt: bool = False
    mpu_regions: list[int]
    arenas: dict[str, dict[str, int]]
    """For each memory, the size of each arena by its symbol."""
    include_dirs: list[str]
    """The include paths that the model needs, relative to the project."""
    linker_regions: dict[str, tuple[int, int]]
    """The address and size of each linker region that the model needs."""
    linker_sections: list[str]
    files: dict[Annotated[str, AfterValidator(_inside)], str]
    """The digest of each file that the model needs. Files of the runtime may be in several models' lists."""


class Ledger(BaseModel):
    models: dict[str, Resident]
    lists: dict[str, str] = Field(default_factory=dict)
    """The digests of the files that list the sources of all models."""

    @property
    def digests(self) -> dict[str, str]:
        return {path: digest for model in self.models.values() for path, digest in model.files.items()}


def read_ledger(folder: Path) -> Ledger:
    path = folder / LEDGER
    try:
        return Ledger.model_validate_json(files.read(path).lstrip("\ufeff")) if path.exists() else Ledger(models={})
    except ValidationError as error:
        raise ArenacError(
            f"{path} is damaged, or is not a drop-in's. Move {folder} away, and generate each model again"
        ) from error
