"""Writes plain data as JSON, or as YAML that reads back the same under YAML 1.1, 1.2 and `Document`."""

from __future__ import annotations

import re
from decimal import Decimal
from typing import Any

import msgspec
import yaml

_JSON = msgspec.json.Encoder(decimal_format="number")


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _number(dumper: Any, value: Decimal) -> Any:
    text = f"{value:f}"
    return dumper.represent_scalar(f"tag:yaml.org,2002:{'float' if '.' in text else 'int'}", text)


_Dumper.add_multi_representer(Decimal, _number)
# The code "1e3" is text to YAML 1.1 and a number to 1.2, so it needs quotes.
_Dumper.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?[0-9.]+([eE][-+]?[0-9]+)?$"), "+-.0123456789"
)


def to_yaml(data: Any) -> str:
    return yaml.dump(data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=120)


def to_json(data: Any) -> str:
    """On one line. Decimals stay numbers."""
    return _JSON.encode(data).decode()
