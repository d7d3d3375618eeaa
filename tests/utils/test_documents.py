from typing import Any, Literal

import pytest
from pydantic import BaseModel, ConfigDict

from tscbench.errors import InputError
from tscbench.utils.documents import MAX_BYTES, load_document, parse_yaml_value


class Item(BaseModel):
    model_config = ConfigDict(extra="forbid")
    kind: Literal["fast", "slow"]
    params: dict[str, Any] = {}


class Config(BaseModel):
    model_config = ConfigDict(extra="forbid")
    name: str = ""
    items: list[Item] = []
    free: Any = None


@pytest.fixture
def load_text(tmp_path):
    def load_text(text, encoding="utf-8"):
        (tmp_path / "grid.yaml").write_bytes(text.encode(encoding))
        return load_document(tmp_path / "grid.yaml", Config)

    return load_text


def test_scalars_follow_yaml_1_2(load_text):
    config, _ = load_text("name: 2026-01-31\nfree: [1e-2, no, 010, true, null, 1:30]")
    assert config.name == "2026-01-31"
    assert config.free == [0.01, "no", 10, True, None, "1:30"]


@pytest.mark.parametrize(
    "text",
    ["2026_052", "1_0.5", "_1", "0b11", "-0x1F", "0x_1", "0o8", "1e", ".", "=", "2026-01-31T10:00:00Z", "on"],
)
def test_scalars_outside_the_core_schema_are_strings(load_text, text):
    assert load_text(f"%YAML 1.1\n---\nfree: {text}")[0].free == text
    assert parse_yaml_value(text) == text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("0o17", 15),
        ("0x1F", 31),
        ("+12", 12),
        ("-.5e1", -5.0),
        ("1.", 1.0),
        ("-.inf", float("-inf")),
        ("~", None),
        ("'1'", "1"),
    ],
)
def test_core_schema_scalars_have_their_types(text, expected):
    assert repr(parse_yaml_value(text)) == repr(expected)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("word", ["é", "€", "Müller", "São Paulo", "°C"])
def test_load_document_is_independent_of_encoding_and_line_ending(load_text, encoding, word):
    assert load_text(f"name: {word}\r\nfree: 1\r\n", encoding)[0] == Config(name=word, free=1)


def test_no_break_spaces_are_read_as_spaces(load_text):
    assert load_text("items:\n\xa0\xa0-\xa0kind:\xa0fast")[0].items[0].kind == "fast"


def test_anchors_and_merge_keys_are_resolved(load_text):
    config, _ = load_text("items:\n- &a {kind: fast, params: {n: 1}}\n- {<<: *a, kind: slow}")
    assert config.items[1] == Item(kind="slow", params={"n": 1})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name: a\nitems:\n  - knd: fast", r"line 3: items\[0\].knd: unknown key; did you mean 'kind'"),
        ("items:\n  - kind: fast\n  - kind: slw", r"line 3: items\[1\].kind: .*did you mean 'slow'"),
        ("items:\n  - params: {}", r"line 2: items\[0\]: 'kind' is required"),
        ("free:\n  a: 1\n  a: 2", r"line 3: duplicate key 'a' \(first on line 2\)"),
        ("name: 12", "put it in quotes"),
        ("items: fast", "expected a list"),
        ("items:\n\t- kind: fast", "line 2: .*a tab"),
        ("free: [*noise]", "needs quotes"),
        ('name: "C:\\data"', "Windows path"),
        ("free: [1, 2\n", "line 1: not valid YAML"),
        ("free: !!python/object/apply:len [[]]", "not valid YAML"),
        ("name: a\n---\nname: b", "not valid YAML"),
        ("# nothing", "is empty"),
        ("- a", "no 'key: value'"),
        ("free: &a [*a]", "nested deeper"),
        ("free: " + "[" * 60 + "]" * 60, "nested deeper"),
        ("#" * (MAX_BYTES + 1), "larger than the limit"),
        (
            "free:\n- &a0 [1, 1]\n" + "".join(f"- &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40)),
            "expands to more than",
        ),
    ],
    ids=lambda value: value[:20],
)
def test_errors_name_the_location_and_the_cause(load_text, text, message):
    with pytest.raises(InputError, match=f"grid.yaml.*{message}"):
        load_text(text)


def test_make_error_uses_the_nearest_existing_key(load_text):
    _, document = load_text("name: a\nitems:\n  - kind: fast\n    params:\n      n: 1")
    assert str(document.make_error(("items", 0, "params", "n"), "too small")).endswith(
        "line 5: items[0].params.n: too small"
    )
    assert "line 4" in str(document.make_error(("items", 0, "params", "absent"), "needed"))


def test_missing_file_raises_input_error(tmp_path):
    with pytest.raises(InputError, match="No such file"):
        load_document(tmp_path / "absent.yaml", Config)
