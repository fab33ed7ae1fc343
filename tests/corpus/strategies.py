"""Documents and values for property tests, and a way to compare them exactly."""

import datetime
import itertools

from hypothesis import strategies as st

from prep.corpus.document import Document
from prep.corpus.origin import Origin
from prep.inputs.files import File
from prep.storage.entry import Entry

FILE = File(Entry("a.txt", 1), "a.txt")
ORIGINS = [
    Origin(FILE, "", "line"),
    Origin(FILE, "100%/\udcff.py", "record", 7, is_code=True),
    Origin(FILE, "", "row", language="de", folder_fields=(("year", "2024"),)),
]

TEXTS = st.text(" \n\r\t\x00\x85\u2003aé語😀", max_size=8)
ANY_TEXTS = TEXTS | st.sampled_from(["\ud800", "a\udfff", '{"\\u0000date": 1}'])
NAMES = st.sampled_from(["a", "b", "id", "original_id", "text", "é", ""])
SCALARS = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.sampled_from([2**63, 2**64, -(2**63) - 1, 10**400]),
    st.floats(),
    ANY_TEXTS,
    st.binary(max_size=4),
    st.dates(),
    st.datetimes(timezones=st.sampled_from([None, datetime.UTC])).map(lambda t: t.replace(fold=0)),
    st.decimals(),
)
# Some keys look like the tags under which a column in JSON holds dates and bytes.
KEYS = NAMES | st.sampled_from(["\0date", "\0bytes", "\0dict", "\0", "\ud800"])
VALUES = st.recursive(
    SCALARS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=4,
)


def records(values=VALUES, names=NAMES):
    return st.dictionaries(names, values, max_size=3)


def documents(fields):
    """Draws short and long documents, of prose or code. A long one has tiny chunks."""
    return st.builds(
        Document,
        origin=st.sampled_from(ORIGINS),
        number=st.integers(0, 2**40),
        text=TEXTS,
        rest=st.just(()) | st.lists(TEXTS, max_size=2).map(tuple),
        index=st.integers(0, 1),
        name=st.sampled_from(["", "n\ud800"]),
        fields=fields,
        serial=st.integers(0, 2**40),
        export_id=st.sampled_from(["", "0f"]),
        uncut_text=st.just("") | TEXTS,
    )


@st.composite
def divisions(draw, items):
    """Draws a division of the items into one or more lists, none of which is empty."""
    cuts = sorted(draw(st.sets(st.integers(0, len(items)), max_size=5)) | {0, len(items)})
    return [items[start:end] for start, end in itertools.pairwise(cuts)]


def exactly(documents):
    """Tells 1 from 1.0 and True, and one order of fields from another. NaN equals NaN."""
    return [
        (document._replace(rest=tuple(document.rest), fields={}), repr(document.fields))
        for document in documents
    ]
