"""How a document's draw, a number in [0, 1) from its digest, decides whether it is held out."""

from typing import NamedTuple


class SplitFractions(NamedTuple):
    """The shares of documents that are held out, by split."""

    test: float = 0
    validation: float = 0


class EarlierSplit(NamedTuple):
    """Describes a file that holds the training documents left by an earlier split.

    Attributes:
      held_out: The fractions that the earlier split held out.
      kept: The part of those that is still held out, because the job reads those splits too.
    """

    held_out: SplitFractions
    kept: SplitFractions

    def rescale_draw(self, draw: float) -> float:
        """Moves a draw so that all of them evenly fill the range that `kept` leaves.

        If 0.1 was held out and is kept, a fraction of 0.2 must take one in nine of the others.
        Text that no step edited draws as it did before, from 0.1 to 1, and stays where it is.
        Edited text draws anew, so any draw below 0.1 is stretched over that range.
        """
        low, high = self.held_out.test, 1 - self.held_out.validation
        if low <= draw < high:
            position = (draw - low) / (high - low)
        else:
            position = (draw if draw < low else draw - high + low) / sum(self.held_out)
        return self.kept.test + position * (1 - sum(self.kept))
