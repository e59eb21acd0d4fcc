"""Values of a wall or a plan, as people type them."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from crackfly.base.errors import CrackflyError
from crackfly.base.lengths import parse_length_m


def signed_length_m(text: str) -> float:
    return (-1 if text.strip().startswith("-") else 1) * parse_length_m(text.strip().removeprefix("-"))


def _number(given: Any) -> Any:
    """YAML reads `yes`, `no`, `on` and `off` as truth values, which would pass for 1 and 0."""
    if isinstance(given, bool):
        raise ValueError("should be a number")
    if isinstance(given, str) and "," in given and not given.strip()[-1:].isalpha():
        raise ValueError("should be one number, with a point and not a comma before its decimals")
    return given


def _metres(given: Any) -> Any:
    if not (isinstance(given, str) and given.strip()[-1:].isalpha()):
        return _number(given)
    try:
        return signed_length_m(given)
    except CrackflyError:
        raise ValueError("should be metres, or a length with its unit such as 13cm") from None


def _share(given: Any) -> Any:
    if isinstance(_number(given), str) and given.strip().endswith("%"):
        return float(given.strip()[:-1]) / 100
    if isinstance(given, int | float | str) and float(given) > 1:
        raise ValueError("should be a share such as 0.3 or 30%")
    return given


Number = Annotated[float, BeforeValidator(_number)]
Metres = Annotated[float, BeforeValidator(_metres)]
Share = Annotated[float, BeforeValidator(_share)]
Coordinate = Annotated[Metres, Field(ge=-1000, le=1000)]
Position = tuple[Coordinate, Coordinate, Coordinate]
Name = Annotated[str, BeforeValidator(lambda given: "" if given is None else str(given))]
ANY_CASE = BeforeValidator(lambda given: given.strip().lower() if isinstance(given, str) else given)
EMPTY_IS_NONE = BeforeValidator(lambda given: () if given is None else given)
