// Finds the documents in plain text. Its twin is `_Splitter` in prep/inputs/read/formats/text.py.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace prep {

struct FoundDocuments {
  // Of each document, trimmed: its first byte, its end, and its first line, counted from 0.
  std::vector<int64_t> starts, ends, lines;
  // The byte and the line at which the text starts that no separator has ended yet.
  size_t rest_start = 0;
  size_t rest_line = 0;
};

// A document ends with its line, or else at a blank line. `text` is UTF-8 with LF for line ends.
FoundDocuments FindDocuments(std::string_view text, bool ends_with_line);

}  // namespace prep
