"""Reads a text file in the graph, in stretches that end where a document does.

It reads blocks, not lines, so that no line is too long and any line end will do. Each block is cut
at its last document end, and what follows is carried into the next.
"""

import tensorflow as tf

# Each encoding, with the place values of a code unit's bytes. Graph ops use its index here.
ENCODINGS = {"utf-8": (1, 0), "utf-16-le": (1, 256), "utf-16-be": (256, 1)}
UTF_8 = 0

_LOOK_BACK_BYTES = 64 << 10
_LF, _CR, _SPACE = b"\n\r "
_CONTINUATION_BYTES = (0x80, 0xBF)
_LOW_SURROGATES = (0xDC00, 0xDFFF)


def _within(units: tf.Tensor, bounds: tuple[int, int]) -> tf.Tensor:
    return (units >= bounds[0]) & (units <= bounds[1])


def _last_cut(data: tf.Tensor, encoding: tf.Tensor, window: int, by_line: bool) -> tf.Tensor:
    """Returns the offset of the best cut in the last `window` bytes.

    That is the last document end, or else line end, or else space, or else character.
    """
    start = tf.maximum(tf.strings.length(data) - window, 0)
    values = tf.cast(tf.io.decode_raw(tf.strings.substr(data, start, window), tf.uint8), tf.int32)
    is_utf_8 = tf.equal(encoding, UTF_8)
    unit_bytes = tf.where(is_utf_8, 1, 2)
    weights = tf.gather(list(ENCODINGS.values()), encoding)[:unit_bytes]
    units = tf.reduce_sum(tf.reshape(values, [-1, unit_bytes]) * weights, 1)

    here, after = units[:-1], units[1:]
    ends_line = tf.equal(here, _LF) | tf.equal(here, _CR)
    is_crlf = tf.equal(here, _CR) & tf.equal(after, _LF)
    before_blank_line = ends_line & (tf.equal(after, _LF) | tf.equal(after, _CR)) & ~is_crlf
    inside_character = tf.where(
        is_utf_8, _within(here, _CONTINUATION_BYTES), _within(here, _LOW_SURROGATES)
    )
    ends_document = ends_line if by_line else before_blank_line
    worst_first = [~inside_character, tf.equal(here, _SPACE), ends_line, ends_document]
    quality = tf.zeros_like(here)
    for score, is_such_a_cut in enumerate(worst_first, 1):
        quality = tf.where(is_such_a_cut, score, quality)
    from_the_end = tf.argmax(tf.reverse(quality, [0]), output_type=tf.int32)
    return start + (tf.size(quality) - 1 - from_the_end) * unit_bytes


def read_blocks(
    path: tf.Tensor, size: tf.Tensor, encoding: tf.Tensor, block_bytes: int, by_line: bool
) -> tf.data.Dataset:
    """Returns a file's bytes as exactly size // block_bytes + 1 strings.

    Args:
      path: The file.
      size: Its size in bytes.
      encoding: An index into `ENCODINGS`.
      block_bytes: The bytes read at a time. It must be even.
      by_line: Whether any line end ends a document, and not only a blank line.
    """
    full_blocks, rest = size // block_bytes, size % block_bytes
    blocks = tf.data.FixedLengthRecordDataset(path, block_bytes, footer_bytes=rest)
    tail = tf.data.FixedLengthRecordDataset(path, tf.maximum(rest, 1), size - rest)
    blocks = blocks.concatenate(tail).concatenate(tf.data.Dataset.from_tensors(b""))
    window = min(block_bytes, _LOOK_BACK_BYTES)

    def cut(carried: tf.Tensor, numbered: tuple[tf.Tensor, tf.Tensor]) -> tuple[tf.Tensor, ...]:
        number, block = numbered
        data = tf.strings.join([carried, block])
        length = tf.strings.length(data)
        end = tf.cond(
            number < full_blocks, lambda: _last_cut(data, encoding, window, by_line), lambda: length
        )
        return tf.strings.substr(data, end, length), tf.strings.substr(data, 0, end)

    return blocks.take(full_blocks + 1).enumerate().scan(tf.constant(b""), cut)
