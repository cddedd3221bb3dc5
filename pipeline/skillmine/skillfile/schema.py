"""Parameters against a skill's `input_format`."""

import re
from typing import TYPE_CHECKING, Any

from skillmine.model.skill import Skill

if TYPE_CHECKING:
    from jsonschema import ValidationError


def schema_faults(skill: Skill, params: dict[str, Any]) -> "list[ValidationError]":
    """Raises ValueError, with the cause, when the schema itself cannot be used."""
    # Slow to import, and reading a skill never needs them.
    from jsonschema import Draft202012Validator, SchemaError
    from jsonschema.validators import validator_for
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    schema = skill.input_schema or {}
    try:
        kind = validator_for(schema, default=Draft202012Validator)
        kind.check_schema(schema)
        # An empty registry, so that a $ref is never fetched.
        return list(kind(schema, registry=Registry()).iter_errors(params))
    except SchemaError as error:
        raise ValueError(error.message) from error
    except Unresolvable as error:
        raise ValueError("it has a $ref that leads outside itself or nowhere") from error
    except (RecursionError, re.error) as error:
        raise ValueError("it refers to itself without end, or has a broken pattern") from error
