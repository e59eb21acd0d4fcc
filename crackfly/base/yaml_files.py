"""YAML that people edit, read into validated models with errors that say what to change."""

import difflib
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from crackfly.base.errors import CrackflyError
from crackfly.base.files import read_bytes

MAX_BYTES = 1_000_000
MAX_DEPTH = 20
MAX_VALUES = 100_000
MAX_CHARACTERS = 20_000  # of one value


class Document(BaseModel):
    """A typed record whose keys may come in any letter case, and whose typos are errors."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, populate_by_name=True)

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        values = {str(key).strip().lower().replace("-", "_").replace(" ", "_"): given[key] for key in given}
        if len(values) < len(given):
            raise ValueError("a key is given twice, in different spellings")
        known = {field.alias or name for name, field in cls.model_fields.items()}
        unknown = [key for key in values if key not in known and key not in cls.model_fields]
        if unknown and cls.model_config.get("extra") == "forbid":
            close = difflib.get_close_matches(unknown[0], known, n=1)
            hint = f"did you mean '{close[0]}'?" if close else f"the keys are {', '.join(sorted(known))}"
            raise ValueError(f"unknown key '{unknown[0]}'; {hint}")
        return values


Schema = TypeVar("Schema", bound=BaseModel)


def read_yaml(path: Path) -> dict[Any, Any]:
    return parse_yaml(read_bytes(path, MAX_BYTES), path)


def parse_yaml(content: bytes, source: Path) -> dict[Any, Any]:
    content = content.replace("\N{NO-BREAK SPACE}".encode(), b" ")  # pasted from web pages and documents
    try:
        _check_size(content, source)
        _check_structure(yaml.compose(content, yaml.CSafeLoader), source)
        values = yaml.load(content, yaml.CSafeLoader)
    except yaml.MarkedYAMLError as error:
        if "nesting depth" in str(error.problem):  # the parser looks ahead, and has a limit of its own
            _check_limits(MAX_DEPTH + 1, 0, source)
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        at_fault = content.splitlines()[error.problem_mark.line :][:1] if error.problem_mark else []
        problem = "it holds a tab; use spaces" if b"\t" in b"".join(at_fault) else error.problem
        raise CrackflyError(f"{source}{line} is not valid YAML: {problem}.") from error
    except yaml.YAMLError as error:
        raise CrackflyError(f"{source} is not YAML text. Save it as UTF-8.") from error
    except (ValueError, LookupError, AttributeError) as error:  # how PyYAML fails on, say, a 13th month
        raise CrackflyError(f"{source} holds an impossible date or number. Put text in quotes.") from error
    if not isinstance(values, dict):
        raise CrackflyError(f"{source} should hold lines of 'key: value', with a space after each colon.")
    return values


def validate(model: type[Schema], values: Any, source: Path | str) -> Schema:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
        where = ".".join(str(part) for part in first["loc"])
        problem = "is missing" if first["type"] == "missing" else first["msg"].removeprefix("Value error, ")
        if isinstance(first["input"], str | int | float):
            problem += f" (found {first['input']!r:.40})"
        message = ": ".join(part for part in (str(source), where, problem) if part)
        raise CrackflyError(message if message.endswith((".", "?")) else f"{message}.") from error


def to_yaml(values: dict[str, Any]) -> str:
    return yaml.safe_dump(values, sort_keys=False, default_flow_style=None, allow_unicode=True, width=110)


def _check_size(content: bytes, source: Path) -> None:
    """While the text is parsed, before anything is built of it."""
    depth = count = 0
    for event in yaml.parse(content, yaml.CSafeLoader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        count += isinstance(event, yaml.NodeEvent)
        _check_limits(depth, count, source)
        if isinstance(event, yaml.ScalarEvent) and len(event.value) > MAX_CHARACTERS:
            raise CrackflyError(f"{source} holds a value over the limit of {MAX_CHARACTERS:,} characters.")


def _check_limits(depth: int, count: int, source: Path) -> None:
    if depth > MAX_DEPTH:
        raise CrackflyError(f"{source} nests deeper than the limit of {MAX_DEPTH} levels.")
    if count > MAX_VALUES:
        raise CrackflyError(f"{source} holds more than the limit of {MAX_VALUES:,} values.")


def _check_structure(root: yaml.Node | None, source: Path) -> None:
    """Aliases are followed, since a few of them can stand for billions of values."""
    waiting, count = [(root, 0)], 0
    while waiting:
        node, depth = waiting.pop()
        count += 1
        _check_limits(depth, count, source)
        if isinstance(node, yaml.SequenceNode):
            waiting += [(child, depth + 1) for child in node.value]
        elif isinstance(node, yaml.MappingNode):
            seen = set()
            for key, child in node.value:
                if not isinstance(key, yaml.ScalarNode):
                    raise CrackflyError(f"{source}, line {key.start_mark.line + 1}: a key must be a name.")
                if key.value in seen:
                    line = key.start_mark.line + 1
                    raise CrackflyError(f"{source}, line {line}: '{key.value}' is given twice. Keep one.")
                seen.add(key.value)
                waiting.append((child, depth + 1))
