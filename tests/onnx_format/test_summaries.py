"""Each class of the ONNX dialect says what it does, above the link to its specification."""

import re

import onnx.defs

from nodegen_ops.onnx import NODE_DEFS

SUMMARY_AND_LINK = re.compile(r"([A-Z].*\.)\n\nSee https://\S+")


def words(text):
    return " " + " ".join(re.findall(r"\w+", text.lower())) + " "


def summaries():
    found = {
        row.name: SUMMARY_AND_LINK.fullmatch(row.node_class.__doc__)
        for row in NODE_DEFS.values()
    }
    assert [name for name, match in found.items() if match is None] == []
    return {name: match[1] for name, match in found.items()}


def test_each_class_has_a_summary_of_its_own():
    assert len(set(summaries().values())) == len(NODE_DEFS)


def test_no_summary_is_copied_from_onnx():
    schemas = onnx.defs.get_all_schemas_with_history()
    theirs = words(" ".join(schema.doc or "" for schema in schemas))
    assert words("Concatenate a list of tensors") in theirs
    sentences = [s for text in summaries().values() for s in text.split(". ")]
    assert [sentence for sentence in sentences if words(sentence) in theirs] == []
