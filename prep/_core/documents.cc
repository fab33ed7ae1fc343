#include "documents.h"

#include <array>

namespace prep {
namespace {

// What Python's `str.strip` removes beyond ASCII.
constexpr std::array<std::string_view, 19> kWideSpaces = {
    "\u0085", "\u00A0", "\u1680", "\u2000", "\u2001", "\u2002", "\u2003",
    "\u2004", "\u2005", "\u2006", "\u2007", "\u2008", "\u2009", "\u200A",
    "\u2028", "\u2029", "\u202F", "\u205F", "\u3000"};

enum class Side { kStart, kEnd };

// The bytes of the space at one side of a text that is not empty, or 0 if there is none.
size_t SpaceSize(std::string_view text, Side side) {
  const auto byte = static_cast<uint8_t>(side == Side::kStart ? text.front() : text.back());
  if (byte < 0x80) return (byte >= '\t' && byte <= '\r') || (byte >= 0x1C && byte <= ' ');
  for (std::string_view space : kWideSpaces) {
    if (space.size() > text.size()) continue;
    const size_t start = side == Side::kStart ? 0 : text.size() - space.size();
    if (text[start] == space[0] && text.substr(start, space.size()) == space) return space.size();
  }
  return 0;
}

std::string_view Trimmed(std::string_view text, Side side) {
  while (!text.empty()) {
    const size_t size = SpaceSize(text, side);
    if (size == 0) break;
    side == Side::kStart ? text.remove_prefix(size) : text.remove_suffix(size);
  }
  return text;
}

}  // namespace

FoundDocuments FindDocuments(std::string_view text, bool ends_with_line) {
  FoundDocuments found;
  size_t line_number = 0;
  for (size_t start = 0, end; (end = text.find('\n', start)) != text.npos; start = end + 1) {
    ++line_number;
    const std::string_view line = Trimmed(text.substr(start, end - start), Side::kStart);
    const bool is_open = found.starts.size() > found.ends.size();
    if (!is_open && !line.empty()) {
      found.starts.push_back(line.data() - text.data());
      found.lines.push_back(static_cast<int64_t>(line_number - 1));
    }
    if (!ends_with_line && !line.empty()) continue;
    if (is_open || !line.empty()) {
      found.ends.push_back(static_cast<int64_t>(Trimmed(text.substr(0, end), Side::kEnd).size()));
    }
    found.rest_start = end + 1;
    found.rest_line = line_number;
  }
  found.starts.resize(found.ends.size());
  found.lines.resize(found.ends.size());
  return found;
}

}  // namespace prep
