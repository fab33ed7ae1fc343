"""TFRecords of `tf.train.Example`, as TFDS prepares them."""

from collections.abc import Iterator

from prep.records import example_parser, tfrecord
from prep.sources import records, streams
from prep.sources.formats.base import Items, StreamFormat
from prep.sources.reading import Damage, Reading
from prep.sources.records import Record

_NOT_TEXT = 0  # Stands for a feature of numbers, whatever its value.


class TfRecord(StreamFormat):
    name = "tfrecord"
    suffixes = ("tfrecord",)

    def read(self, stream: streams.Blocks, reading: Reading) -> Items:
        return records.detect_and_read(_examples(stream), "record", reading)


def _examples(stream: streams.Blocks) -> Iterator[Record]:
    """'a/b', TFDS's name for a nested feature, becomes 'a.b'."""
    try:
        for number, record in enumerate(tfrecord.read(streams.as_file(stream))):
            try:
                features = example_parser.strings(record)
            except ValueError:
                raise tfrecord.DamagedRecord(number, "is not a tf.train.Example") from None
            value = {
                name.replace("/", "."): _NOT_TEXT if strings is None else strings
                for name, strings in features.items()
            }
            yield Record(number, value)
    except tfrecord.DamagedRecord as error:
        raise Damage(str(error)) from None
