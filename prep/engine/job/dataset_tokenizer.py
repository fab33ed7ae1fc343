"""The tokenizer of a dataset, whether the user named it or the job trained it."""

from typing import Any, NamedTuple, Self

from prep.config import Config
from prep.config.settings import tokenizers_of
from prep.errors import UsageError
from prep.tokenizers import loading, markers
from prep.tokenizers.base import Tokenizer
from prep.tokenizers.vocabulary import Vocabulary


class DatasetTokenizer(NamedTuple):
    """A tokenizer, with the special ids that the dataset's objective needs.

    Attributes:
      model: The tokenizer that encodes text.
      vocabulary: Its size and its special ids.
      description: What the manifest says of it.
    """

    model: Tokenizer
    vocabulary: Vocabulary
    description: dict[str, Any]

    @classmethod
    def from_model(cls, model: Tokenizer, config: Config, *, trained: bool) -> Self:
        """Adds to a loaded tokenizer the special ids that `config` calls for."""
        special_ids = None
        if config.objective == "causal":
            special_ids = markers.causal_ids(model, config.bos_token, config.eos_token)
        vocabulary = model.vocabulary(special_ids)
        return cls(model, vocabulary, model.description(vocabulary, trained))

    @classmethod
    def from_trained(cls, model_file: bytes, config: Config) -> Self:
        """Parses the SentencePiece model that the job has just trained."""
        model = loading.parse(model_file, "The trained vocabulary")
        return cls.from_model(model, config, trained=True)


def load_named_tokenizer(config: Config) -> Tokenizer | None:
    """Loads the tokenizer that the options name. Returns None if they name none."""
    names = tokenizers_of(config)
    if len(names) > 1:
        raise UsageError("A dataset has one tokenizer. Compare several with `prep stats`.")
    if names and config.vocab_size:
        raise UsageError("vocab_size is for training a vocabulary. Drop it, or drop tokenizer.")
    return loading.load(names[0]) if names else None
