import json

from hypothesis import given
from hypothesis import strategies as st

from capstext.writers.json_lines import json_lines

SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text('a, %s"{}\x7f\u2028é')
COLUMNS = [SCALARS, st.floats() | st.none(), st.text("a, ") | st.none(), st.lists(SCALARS)]
SHAPES = st.dictionaries(st.text('a%"', max_size=2), st.sampled_from(COLUMNS), max_size=3)


@given(st.data(), st.lists(SHAPES, min_size=1, max_size=2))
def test_the_lines_are_those_of_the_standard_library(data, shapes):
    objects = data.draw(st.lists(st.one_of(*map(st.fixed_dictionaries, shapes)), max_size=4))
    expected = "".join(json.dumps(each, ensure_ascii=False) + "\n" for each in objects)
    assert json_lines(objects) == expected.replace("\x7f", r"\u007f").replace("\u2028", r"\u2028")
