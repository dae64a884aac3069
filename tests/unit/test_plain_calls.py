"""Tool calls as one line of text."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from handicate.agents import plain
from handicate.environment import Call, Malformed, Tool

NAMES = st.from_regex(r"[a-z_]{1,8}", fullmatch=True)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(NAMES, inner, max_size=2),
    max_leaves=3,
)


@given(NAMES, st.dictionaries(NAMES, VALUES | st.sampled_from(["007", "7", "true", "NaN", 'a{b="c"}']), max_size=3))
def test_a_plain_call_reads_back_as_it_was_written(name, arguments):
    assert plain.read(plain.write(Call(name, arguments))) == Call(name, arguments)


@given(st.text('ab ="{[\\\n1', max_size=20))
def test_any_text_is_a_call_or_malformed(text):
    assert isinstance(plain.read(text), Call | Malformed)


@pytest.mark.parametrize("text", ["", "I will look at the logs.", 'logs service="cart', "logs a=" + "[" * 5000])
def test_prose_and_broken_values_are_malformed(text):
    assert isinstance(plain.read(text), Malformed)


def test_a_bare_word_stays_text_where_the_tool_wants_text():
    properties = {"id": {"type": "string"}, "count": {"type": "number"}}
    tools = [Tool("look", "", {"type": "object", "properties": properties})]
    for word in ("6e59", "1226", "2.50", "true"):
        assert plain.read(f"look id={word} count=1e2", tools) == Call("look", {"id": word, "count": 100})
