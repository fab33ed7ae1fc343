"""Reads a text file in the graph, in pieces that end where a document does.

It reads blocks, not lines, so that no line is too long and any line end will do. Each block is cut
at its last document end, and what follows is carried into the next.
"""

import tensorflow as tf

# With the value of each byte of a code unit. Graph ops name an encoding by its place here.
ENCODINGS = {"utf-8": (1, 0), "utf-16-le": (1, 256), "utf-16-be": (256, 1)}

_LOOK_BACK = 64 << 10


def _last_cut(data: tf.Tensor, encoding: tf.Tensor, window: int, by_line: bool) -> tf.Tensor:
    """The offset of the last document end in sight, or else line end, space or character."""
    start = tf.maximum(tf.strings.length(data) - window, 0)
    values = tf.cast(tf.io.decode_raw(tf.strings.substr(data, start, window), tf.uint8), tf.int32)
    width = tf.minimum(encoding, 1) + 1
    weights = tf.gather(list(ENCODINGS.values()), encoding)[:width]
    units = tf.reduce_sum(tf.reshape(values, [-1, width]) * weights, 1)
    here, after = units[:-1], units[1:]
    lf, cr = tf.equal(here, 10), tf.equal(here, 13)
    blank = (lf & tf.equal(after, 10)) | ((lf | cr) & tf.equal(after, 13))
    inside = tf.where(width > 1, tf.equal(here // 1024, 0xDC00 // 1024), tf.equal(here // 64, 2))
    signs = [~inside, tf.equal(here, 32), lf | cr, lf | cr if by_line else blank]
    quality = tf.add_n([tf.cast(sign, tf.int32) * 2**rank for rank, sign in enumerate(signs)])
    back = tf.argmax(tf.reverse(quality, [0]), output_type=tf.int32)
    return start + (tf.size(quality) - 1 - back) * width


def pieces(
    path: tf.Tensor, size: tf.Tensor, encoding: tf.Tensor, block: int, by_line: bool
) -> tf.data.Dataset:
    """Exactly size // block + 1 strings that add up to the file."""
    whole, rest = size // block, size % block
    blocks = tf.data.FixedLengthRecordDataset(path, block, footer_bytes=rest)
    tail = tf.data.FixedLengthRecordDataset(path, tf.maximum(rest, 1), size - rest)
    blocks = blocks.concatenate(tail).concatenate(tf.data.Dataset.from_tensors(b""))

    def cut(carried: tf.Tensor, numbered: tuple[tf.Tensor, tf.Tensor]) -> tuple[tf.Tensor, ...]:
        data = tf.strings.join([carried, numbered[1]])
        length, window = tf.strings.length(data), min(block, _LOOK_BACK)
        end = tf.cond(
            numbered[0] < whole, lambda: _last_cut(data, encoding, window, by_line), lambda: length
        )
        return tf.strings.substr(data, end, length), tf.strings.substr(data, 0, end)

    return blocks.take(whole + 1).enumerate().scan(tf.constant(b""), cut)
