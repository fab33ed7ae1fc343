"""The input formats. A new one is a file in this folder and a line in `ALL`."""

from prep.sources.formats import (
    arrow,
    binary,
    delimited,
    html,
    json,
    parquet,
    tar,
    text,
    tfrecord,
    warc,
    wikiextractor,
    wikitext,
    zip,
)
from prep.sources.formats.base import InputFormat

PLAIN_TEXT = text.PlainText()
NOT_TEXT = binary.NotText()
WARC = warc.Warc()

ALL: tuple[InputFormat, ...] = (
    PLAIN_TEXT,
    json.Json(),
    json.JsonLines(),
    delimited.Csv(),
    delimited.Tsv(),
    tar.Tar(),
    zip.Zip(),
    parquet.Parquet(),
    arrow.Arrow(),
    tfrecord.TfRecord(),
    WARC,
    wikiextractor.WikiExtractor(),
    wikitext.WikiText(),
    html.Html(),
    NOT_TEXT,
)

BY_NAME = {one.name: one for one in ALL}
BY_SUFFIX = {suffix: one for one in ALL for suffix in one.suffixes}
