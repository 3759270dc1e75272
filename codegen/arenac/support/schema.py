"""What the schemas of boards and options share: forgiving values, strict keys and readable errors."""

from collections.abc import Mapping
from typing import Annotated, Any, ClassVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from arenac.support.errors import suggestion
from arenac.support.units import parse_bytes

lower_case = BeforeValidator(lambda value: value.strip().lower() if isinstance(value, str) else value)
_MOST_PROBLEMS = 20
Bytes = Annotated[int, BeforeValidator(parse_bytes), Field(ge=0)]


def normal_key(key: str) -> str:
    return key.strip().lower().replace("-", "_")


def dashed(text: str) -> str:
    return text.strip().lower().replace("_", "-")


with_dashes = BeforeValidator(lambda value: dashed(value) if isinstance(value, str) else value)


def given(values: Mapping[str, Any] | None) -> dict[str, Any]:
    """None stands for 'not given'."""
    return {key: value for key, value in (values or {}).items() if value is not None}


class Strict(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")
    keys_of_the_file: ClassVar[tuple[str, ...]] = ()
    """Those that a loader has taken out before, to suggest."""

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        for key in (str(key) for key in data if key not in cls.model_fields):
            advice = suggestion(key, [*cls.model_fields, *cls.keys_of_the_file])
            if data.get(key) is None and (":" in key or key[:1].isdigit()):
                advice = "between braces, put a space after each colon, and quotes around a value that has a comma"
            raise ValueError(f"unknown key {key[:60]!r}: {advice}")
        return given(data)


def problems(error: ValidationError) -> list[tuple[str, str]]:
    """The key and the complaint, for each thing that is wrong."""
    found: list[tuple[str, str]] = []
    for detail in error.errors()[:_MOST_PROBLEMS]:
        if detail["type"] == "too_short" and detail["input"]:  # only because its items are wrong
            continue
        text = detail["msg"].removeprefix("Value error, ")
        if detail["type"] == "missing":
            text = "this key is required"
        elif detail["type"] in ("model_type", "dict_type"):
            text = f"expected keys and values (found {detail['input']!r:.60})"
        elif detail["type"] == "tuple_type":
            text = f"expected a list such as [a, b] (found {detail['input']!r:.60})"
        elif detail["type"] != "value_error":
            text = f"{text[0].lower()}{text[1:]} (found {detail['input']!r:.60})"
        found.append((".".join(str(part) for part in detail["loc"] if part != "[key]"), text))
    return found


def invalid(what: str, error: ValidationError) -> str:
    lines = [f"  {key}: {text}" if key else f"  {text}" for key, text in problems(error)]
    return "\n".join([f"{what} is not valid", *lines])


def flag(key: str) -> str:
    return "--" + key.replace("_", "-")


def as_list(value: object) -> tuple[str, ...]:
    return tuple(map(str, value)) if isinstance(value, list | tuple) else (str(value),)


Repeated = Annotated[tuple[str, ...], BeforeValidator(as_list)]
"""An option that may be given more than once. Where two values disagree, the later one holds."""
