import math

import numpy as np
import orjson
from hypothesis import example, given
from hypothesis import strategies as st

from earwitness.json_templates import JsonTemplate


@given(st.dictionaries(st.text(), st.tuples(st.floats(), st.floats())))
@example({"%s": (0.5, math.nan), "\0": (1e-6, 1.0), 'a,"b"': (0.0, 2.0)})
def test_a_stencil_writes_what_a_dictionary_would(figures):
    filled = JsonTemplate(list(figures), ["low", "high"]).fill(np.array(list(figures.values())))
    plain = {name: {"low": low, "high": high} for name, (low, high) in figures.items()}
    assert orjson.dumps(filled) == orjson.dumps(plain)
