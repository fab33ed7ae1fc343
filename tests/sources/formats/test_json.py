import pytest

TWO = ["First caf\u00e9, here.", "Second one."]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_json_lines_as_people_save_them(read, encoding):
    content = '\r\n{"Text": "First caf\u00e9, here."},\r\n \r\n{"Text": "Second one."}'
    assert read("a.jsonl", content.encode(encoding))[0] == TWO
