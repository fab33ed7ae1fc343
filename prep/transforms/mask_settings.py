"""The masker's settings, apart from the masker so that they need no TensorFlow."""

import dataclasses
import logging

from prep.records import row_layout

_NOTABLE_CAP = 0.9  # A cap of 75 predictions takes only 2% off a rate of 15%: not worth a word.


@dataclasses.dataclass(frozen=True)
class MaskSettings:
    """The options of these names. `predictions` is `max_predictions_per_seq`, or its default."""

    max_encoder_length: int
    predictions: int
    masked_lm_prob: float = 0.15
    masking: str = "word"

    def warn_of_cap(self) -> None:
        """Warns if `predictions` keeps full rows well below `masked_lm_prob`."""
        capacity = row_layout.capacity(self.max_encoder_length)
        wanted = round(self.masked_lm_prob * capacity)
        if self.predictions < min(_NOTABLE_CAP * wanted, wanted - 1):
            logging.getLogger("prep").warning(
                "max_predictions_per_seq %d caps the mask rate at %.1f%%. "
                "For %.0f%%, set it to %d.",
                self.predictions,
                100 * self.predictions / capacity,
                100 * self.masked_lm_prob,
                wanted,
            )
