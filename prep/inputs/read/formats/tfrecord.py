"""TFRecords of `tf.train.Example`, as TFDS prepares them."""

from collections.abc import Iterator

from prep.formats import tfrecord
from prep.formats.examples import example_parser
from prep.formats.shard import DamagedRecord
from prep.inputs.read.formats.base import Items, StreamFormat
from prep.inputs.read.read_state import Damage, ReadState
from prep.inputs.read.records import record_reading
from prep.inputs.read.records.record_reading import Record
from prep.inputs.read.streams import byte_streams


class TfRecord(StreamFormat):
    name = "tfrecord"
    suffixes = ("tfrecord", "tfrecords", "tfrec")

    def read(self, stream: byte_streams.Blocks, state: ReadState) -> Items:
        return record_reading.detect_and_read(_examples(stream), "record", state)


def _examples(stream: byte_streams.Blocks) -> Iterator[Record]:
    """Yields a record for each example. 'a/b', TFDS's name for a nested feature, becomes 'a.b'."""
    try:
        for number, record in enumerate(tfrecord.read(byte_streams.as_file(stream))):
            try:
                features = example_parser.values(record)
            except ValueError:
                raise DamagedRecord(number, "is not a tf.train.Example") from None
            value = {name.replace("/", "."): feature for name, feature in features.items()}
            yield Record(number, value)
    except DamagedRecord as error:
        raise Damage(str(error)) from None
