"""What the wiki formats share: an article that is gathered line by line."""

from prep.inputs.read.read_state import MAX_RECORD_CHARACTERS, RECORD_TOO_LONG, Damage


class Article:
    """The lines of an article that starts on line `number`."""

    def __init__(self, number: int) -> None:
        self.number = number
        self._lines: list[str] = []
        self._size = 0

    def add(self, line: str) -> None:
        self._lines.append(line)
        self._size += len(line) + 1
        if self._size > MAX_RECORD_CHARACTERS:
            raise Damage(f"an article {RECORD_TOO_LONG}")

    @property
    def text(self) -> str:
        return "\n".join(self._lines).strip()
