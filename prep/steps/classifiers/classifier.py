"""`classifier`: gives each document a fastText model's score for a label, for `where` to judge."""

import dataclasses
from typing import Self

from prep.corpus.changes import Change, Edit
from prep.corpus.document import Document
from prep.display import listed
from prep.errors import UsageError
from prep.options import values
from prep.options.declaration import step_option
from prep.steps.base import DocumentStep
from prep.steps.classifiers import models
from prep.steps.classifiers.models import Model


@dataclasses.dataclass(frozen=True)
class Classifier(DocumentStep):
    """Adds the field `classifier_score` to each document.

    The model sees a document's first million characters, prepared as its training text was.
    """

    added_fields = ("classifier_score",)

    classifier: str | None = step_option(
        None,
        values.path,
        "A fastText model, as a file or hf://ORG/NAME/FILE. It adds the field classifier_score",
    )
    classifier_label: str | None = step_option(
        None, values.names, "The label whose probability is the classifier's score, such as hq"
    )
    model: Model = Model()

    @property
    def memory_bytes(self) -> int:
        return self.model.memory_bytes

    @property
    def content_key(self) -> str:
        return self.model.checksum

    def resolved(self) -> Self:
        model = models.find("classifier", str(self.classifier))
        label = models.bare_label(self.classifier_label or "")
        if label not in model.labels:
            raise UsageError(
                f"Set --classifier_label to the label of {self.classifier} that you want a score "
                f"for: {listed(sorted(model.labels))}."
            )
        return dataclasses.replace(self, classifier_label=label, model=model)

    def change(self, document: Document) -> Change:
        score = self.model.scores(document.text).get(str(self.classifier_label), 0.0)
        return Edit(fields={"classifier_score": score})
