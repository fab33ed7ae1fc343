"""Steps of a user's own, as plain rules for the model and as closures for the product.

A rule takes a document's text, its fields and one value. It returns the new text, or None for a
drop, and the fields that it sets.
"""

from typing import NamedTuple

import prep


def drop_some(text, fields, divisor):
    return (text if fields["words"] % divisor else None), {}


def drop_low_scores(text, fields, limit):
    return (text if (fields.get("score") or 0) >= limit else None), {}


def keep_first_lines(text, fields, count):
    return "\n".join(text.split("\n")[:count]), {}


def sign(text, fields, signature):
    return f"{text} {signature}", {"signature": signature}


def rate(text, fields, divisor):
    return text, {"stars": len(text) % divisor}


def raise_score(text, fields, amount):
    return text, {} if fields.get("score") is None else {"score": fields["score"] + amount}


VALUES = {
    drop_some: [3, 4],
    drop_low_scores: [2, 4],
    keep_first_lines: [1, 2, 3],
    sign: ["Ends.", "By al@harbour.org today."],
    rate: [4, 5, 7],
    raise_score: [1, 2],
}


class UserStep(NamedTuple):
    """A rule with its value, as the job of a scenario holds it."""

    rule: object
    value: object
    has_batch: bool = False

    def __repr__(self):
        return f"{self.rule.__name__}({self.value!r}){'.batch' if self.has_batch else ''}"

    def for_product(self):
        """Returns a closure or an object, whose name and code are the same for any value."""
        rule, value = self.rule, self.value

        def step(document):
            text, fields = rule(document.text, document.fields, value)
            return prep.Drop("by rule") if text is None else prep.Edit(text=text, fields=fields)

        return _InBatches(step) if self.has_batch else step


class _InBatches:
    def __init__(self, step):
        self.step = step

    def batch(self, documents):
        return list(map(self.step, documents))
