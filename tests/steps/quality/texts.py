"""Texts that pass or fail the quality rules."""

from tests.support import text

LINES = text.documents(12, seed=4, sentences=(2, 3))
PROSE = "\n".join(LINES)
WORDS = PROSE.replace(".", "").split()
SHORT = " ".join(WORDS[:30]) + " of the day."
