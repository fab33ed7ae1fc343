"""The input formats. A new one is a file in this folder and a line in `ALL`."""

from prep.inputs.read.formats import (
    arrow,
    binary,
    code,
    delimited,
    html,
    json,
    notebook,
    parquet,
    path_list,
    tar,
    text,
    tfrecord,
    user_format,
    warc,
    wikiextractor,
    wikitext,
    zip,
)
from prep.inputs.read.formats.base import InputFormat

PLAIN_TEXT = text.PlainText()
NOT_TEXT = binary.NotText()
WARC = warc.Warc()
CODE = code.Code()
HTML = html.Html()
PATH_LIST = path_list.PathList()
USER_FORMAT = user_format.UserFormat()  # No name stands for it, so it is not in `ALL`.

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
    HTML,
    CODE,
    notebook.Notebook(),
    PATH_LIST,
    NOT_TEXT,
)

BY_NAME = {input_format.name: input_format for input_format in ALL}
BY_SUFFIX = {suffix: input_format for input_format in ALL for suffix in input_format.suffixes}
