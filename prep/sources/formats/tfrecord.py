"""TFRecords of `tf.train.Example`, as TFDS prepares them."""

from collections.abc import Iterator

from prep.records import example_parser, tfrecord
from prep.sources import records, streams
from prep.sources.formats.base import Items, StreamFormat
from prep.sources.read_state import Damage, Reading
from prep.sources.records import Record


class TfRecord(StreamFormat):
    name = "tfrecord"
    suffixes = ("tfrecord", "tfrecords", "tfrec")

    def read(self, stream: streams.Blocks, reading: Reading) -> Items:
        return records.detect_and_read(_examples(stream), "record", reading)


def _examples(stream: streams.Blocks) -> Iterator[Record]:
    """'a/b', TFDS's name for a nested feature, becomes 'a.b'."""
    try:
        for number, record in enumerate(tfrecord.read(streams.as_file(stream))):
            try:
                features = example_parser.values(record)
            except ValueError:
                raise tfrecord.DamagedRecord(number, "is not a tf.train.Example") from None
            value = {name.replace("/", "."): own for name, own in features.items()}
            yield Record(number, value)
    except tfrecord.DamagedRecord as error:
        raise Damage(str(error)) from None
