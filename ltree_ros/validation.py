"""The base of every group of settings: frozen, finite, and plain about mistakes."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import Annotated, Any, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    PositiveFloat,
    ValidationError,
    model_validator,
)

from ltree_ros.errors import InputError

Group = TypeVar("Group", bound="Checked")


def suggest(name: str, known: Iterable[str]) -> str:
    """The end of an error about `name`: the nearest right name, or else all of them."""
    names = sorted(known)
    nearest = get_close_matches(name, names, n=1, cutoff=0.5)
    return f"did you mean '{nearest[0]}'?" if nearest else f"choose from {', '.join(names)}"


def listed(value: Any) -> Any:
    """A list of one may be written without its brackets."""
    return [value] if isinstance(value, str | int | float) else value


Names = Annotated[tuple[str, ...], BeforeValidator(listed)]
Numbers = Annotated[tuple[float, ...], BeforeValidator(listed)]
Positives = Annotated[tuple[PositiveFloat, ...], BeforeValidator(listed)]


class Checked(BaseModel):
    model_config = ConfigDict(
        frozen=True, allow_inf_nan=False, defer_build=True, coerce_numbers_to_str=True
    )

    @model_validator(mode="before")
    @classmethod
    def _refuse_slips(cls, given: Any) -> Any:
        for name, value in given.items() if isinstance(given, dict) else ():
            if name not in cls.model_fields:
                raise ValueError(
                    f"unknown setting '{name}'; {suggest(str(name), cls.model_fields)}"
                )
            if isinstance(value, bool) and cls.model_fields[name].annotation is not bool:
                raise ValueError(f"{name}: is not a switch, so it cannot be {str(value).lower()}")
        return given

    @classmethod
    def parse(cls: type[Group], given: Any, *where: str) -> Group:
        """Validate `given`, which stands at the path `where`; report its first mistake."""
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            mistake = error.errors()[0]
            entry = ".".join(map(str, (*where, *mistake["loc"])))
            cause = mistake["msg"].removeprefix("Value error, ")
            if mistake["type"] == "missing":
                cause = "this setting is required"
            elif mistake["type"] != "value_error":
                cause = f"{cause[0].lower()}{cause[1:]}, not {mistake['input']!r:.60}"
            raise InputError(f"{entry}: {cause}" if entry else cause) from None
