"""The input formats. A new one is a file in this folder and a line in `ALL`."""

from prep.sources.formats import arrow, binary, delimited, json, parquet, tar, text, tfrecord, zip
from prep.sources.formats.base import InputFormat

PLAIN_TEXT = text.PlainText()
NOT_TEXT = binary.NotText()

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
    NOT_TEXT,
)

BY_SUFFIX = {suffix: one for one in ALL for suffix in one.suffixes}
