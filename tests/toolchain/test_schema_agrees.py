"""The JSON Schema against the reader, on every place of the format and on random files."""

import json

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nodegen.defs import _format, _reader
from nodegen.defs._builders import Collector
from nodegen.defs._check_dialect import Loader
from nodegen.defs._source import DefinitionError, Source

VALIDATOR = jsonschema.Draft7Validator(_format.json_schema())
SCALARS = [None, True, 0, 1, 2.0, 2.5, 2**31, "", "A", "a, b", "Yes", "oFF", "true\n"]
SCALARS += ["1", " 1_0 ", "1__0", "0x_1F", "0b2", "3.", "float32", "name", "constant"]
VALUES = [*SCALARS, [], {}, ["A"], [None], [["A"]], {"A": None}, [{"A": 1}]]
# What the schema knows, though only the closing checks report it.
CLOSING = ("needs a '", "needs exactly", "is one of", "element kind", "from 1 up")
CLOSING += ("a tolerance is", "unknown key")


def problems(text):
    """Those of the reader, and those of the closing checks."""
    builder = Collector()
    builder._folder_name = "acme"
    _reader._load_file(builder, Source("a.yaml", "a.yaml", text.encode()))
    try:
        Loader().close(builder)
    except DefinitionError as error:
        return builder._report.problems, error.problems
    return [], []


def assert_agreement(document):
    by_reader, at_closing = problems(json.dumps(document))
    if VALIDATOR.is_valid(document):
        assert not by_reader, document
    elif not by_reader:
        assert at_closing, document


def placed(shape, value):
    """Documents of this shape that have `value` in one place."""
    yield value
    if isinstance(shape, _format.Record):
        needed = dict.fromkeys(shape.required, "a")
        for key, (inner, _) in shape.keys.items():
            yield from ({**needed, key: part} for part in placed(inner, value))
    elif isinstance(shape, _format.Named):
        yield from ({"A": part} for part in placed(shape.value, value))
    elif isinstance(shape, _format.ListOf):
        yield from ([part] for part in placed(shape.item, value))


@pytest.mark.slow
def test_each_value_in_each_place():
    for value in VALUES:
        for document in placed(_format.FILE, value):
            by_reader, at_closing = problems(json.dumps(document))
            if VALIDATOR.is_valid(document):
                assert not by_reader, document
            elif not by_reader and "amend" not in document:
                messages = " ".join(problem.message for problem in at_closing)
                assert any(reason in messages for reason in CLOSING), document


def documents(shape):
    stray = st.sampled_from(VALUES)
    if isinstance(shape, _format.Record):
        entries = [
            st.tuples(st.just(key), documents(inner))
            for key, (inner, _) in shape.keys.items()
        ]
        return st.lists(st.one_of(entries), max_size=3).map(dict)
    if isinstance(shape, _format.Named):
        mapping = st.dictionaries(st.sampled_from("AB"), documents(shape.value))
        return mapping | st.lists(mapping | stray, max_size=2)
    if isinstance(shape, _format.ListOf):
        return documents(shape.item) | st.lists(documents(shape.item), max_size=2)
    return stray | st.text("01_.-+xob eE", max_size=4)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(documents(_format.FILE))
@pytest.mark.slow
def test_random_files(document):
    assert_agreement(document)


@pytest.mark.parametrize("key", ["doc", "op", "extends", "expand", "python_name"])
def test_a_key_without_its_text_is_not_given(key):
    assert VALIDATOR.is_valid({"nodes": {"A": {key: None}}})
    assert problems(f"nodes:\n  A:\n    {key}:\n") == ([], [])
