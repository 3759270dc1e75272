"""Reads back what net.json says of a model that was generated earlier."""

from pathlib import Path

from pydantic import BaseModel, ConfigDict, NonNegativeInt, ValidationError


class _ImageExtent(BaseModel):
    address: NonNegativeInt
    size: NonNegativeInt


class ModelRecord(BaseModel):
    model_config = ConfigDict(protected_namespaces=())  # before 2.10, pydantic warns of model_hash

    model: str
    model_hash: str
    estimated_flash_bytes: NonNegativeInt
    image: _ImageExtent | None


def read_record(folder: Path, name: str) -> ModelRecord | None:
    """Reads the model's net.json. Returns None if it is missing or damaged."""
    path = folder / f"{name}.json"
    try:
        return ModelRecord.model_validate_json(path.read_bytes()) if path.is_file() else None
    except (OSError, ValidationError):
        return None
