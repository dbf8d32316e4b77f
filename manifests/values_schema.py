"""Prints the chart's values.schema.json, from values.yaml and `wirednsd --settings` on its input.

A mapping in values.yaml takes only the keys that it has there, unless it is empty or STATED.
"""
import json
import sys
from typing import Any

import yaml  # type: ignore[import]

Schema = dict[str, Any]

FLAGS = {"$ref": "#/definitions/flags"}
SCALAR = {"type": ["string", "number", "boolean", "null"]}
MAPPING: Schema = {"type": ["object", "null"]}
TEXT_MAPPING = {**MAPPING, "additionalProperties": {"type": "string"}}
PORT = {"type": "integer", "minimum": 1, "maximum": 65535}
DOMAIN = r"(\*?\.)?[-\w/]{1,63}(\.[-\w/]{1,63})*\.?"


def texts(**item: Any) -> Schema:
    return {"type": ["array", "null"], "items": {"type": "string", "minLength": 1, **item}}


STATED: dict[str, Schema] = {
    "image.pullPolicy": {"enum": ["Always", "IfNotPresent", "Never", "", None]},
    "mode": {"enum": ["takeover", "shadow", "standalone"]},
    "config": FLAGS,
    "netnsDir": {"type": "string", "pattern": "^(/.*)?$"},
    "corefileConfigMaps": texts(),
    "records": TEXT_MAPPING,
    "block": texts(pattern=f"^{DOMAIN}$"),
    "recordsConfigMaps": texts(),
    "bypass": {"enum": ["none", "labelled", "all"]},
    "port": PORT,
    "healthPort": PORT,
    "metrics.labels": TEXT_MAPPING,
    "externalDns.sources": texts(enum=["crd", "service", "ingress", *(
        f"gateway-{protocol}route" for protocol in ("http", "grpc", "tls", "tcp", "udp"))]),
    "externalDns.domainFilter": texts(),
    "externalDns.config": FLAGS,
    "controller.enabled": {"enum": ["auto", True, False]},
    "controller.config": FLAGS,
    "controller.resources": {"$ref": "#/definitions/resources"},
    "flowControl.shares": {"type": "integer", "minimum": 1},
    "nodeSelector": MAPPING,
    "resources": {"$ref": "#/definitions/resources"},
    "cleanup.nodes": texts(),
}


def closed(properties: Schema) -> Schema:
    return {**MAPPING, "additionalProperties": False, "properties": properties}


def value_schema(value: Any, path: str) -> Schema:
    if path in STATED:
        return STATED[path]
    if isinstance(value, dict):
        return closed({key: value_schema(each, f"{path}.{key}".lstrip("."))
                       for key, each in value.items()}) if value else MAPPING
    if isinstance(value, list):
        return {"type": ["array", "null"]}
    # A template takes any text for true, "false" included.
    return {"enum": [True, False, "true", None]} if isinstance(value, bool) else SCALAR


def key_pattern(flag: str) -> str:
    """What Helm's kebabcase turns into the flag: state-dir, state_dir, stateDir, STATE_DIR."""
    first, *rest = flag.split("-")
    mixed = f"[{first[0]}{first[0].upper()}]{first[1:]}" + "".join(
        f"([-_ ]{word}|[-_ ]?({word.capitalize()}|{word.upper()}))" for word in rest)
    return f"^({mixed}|{flag.upper().replace('-', '[-_ ]')})$"


def flag_schema(setting: dict[str, Any]) -> Schema:
    flag = {"$ref": "#/definitions/flag"}
    if choices := setting["choices"]:
        spellings = [case(each) for case in (str.lower, str.title, str.upper) for each in choices]
        return {"if": {"type": ["array", "null"]}, "then": flag,
                "else": {"enum": spellings + [True, False] * ("true" in choices)}}
    if setting["max"] is not None:
        return {"allOf": [flag], "minimum": setting["min"], "maximum": setting["max"],
                "pattern": "^[0-9]"}
    return flag


def layout(value: Any, key: str = "", indent: str = "") -> str:
    """A line for each value and each flag, so that a change makes a small diff."""
    nests = {"properties", "patternProperties", "definitions"}
    if not isinstance(value, dict) or not nests & {key, *value}:
        return json.dumps(value)
    return "{\n" + ",\n".join(f"{indent}  {json.dumps(name)}: {layout(each, name, indent + '  ')}"
                              for name, each in value.items()) + f"\n{indent}}}"


def main() -> None:
    with open(sys.argv[1]) as file:
        schema = value_schema(yaml.safe_load(file), "")
    # A parent chart passes these two on.
    schema["properties"] |= {"global": MAPPING, "enabled": {"type": "boolean"}}
    print(layout({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "$comment": "Written by scripts/manifests: change values.yaml or values_schema.py.",
        **schema,
        "definitions": {
            "resources": closed({"requests": MAPPING, "limits": MAPPING, "claims": {}}),
            "flag": {"type": [*SCALAR["type"], "array"], "minLength": 1,
                     "items": {**SCALAR, "minLength": 1}},
            "flags": {**MAPPING, "additionalProperties": False, "patternProperties": {
                key_pattern(setting["name"]): flag_schema(setting)
                for setting in json.load(sys.stdin) if setting["argument"]}}}}))


if __name__ == "__main__":
    main()
