#include "address_signs.h"

namespace prep {
namespace {

constexpr size_t kMaxDecimalDigits = 3;
constexpr size_t kMaxHexDigits = 4;

// Whether three numbers follow the mark at `at`, with the same mark between them.
bool PrecedesThreeNumbers(const Characters& characters, Text text, size_t at) {
  const char32_t mark = text[at];
  for (int number = 0; number < 2; ++number) {
    const size_t start = at + 1;
    at = characters.Skip(text.substr(0, start + kMaxDecimalDigits), start, kDecimal);
    if (at == start || at == text.size() || text[at] != mark) return false;
  }
  return characters.IsAt(text, at + 1, kDecimal);
}

bool PrecedesHexGroup(const Characters& characters, Text text, size_t at) {
  for (const char32_t next : text.substr(at + 1, kMaxHexDigits + 1)) {
    const bool is_letter = (next >= 'a' && next <= 'f') || (next >= 'A' && next <= 'F');
    if (!is_letter && !characters.Is(next, kDecimal)) return next == ':';
  }
  return false;
}

bool IsSign(const Characters& characters, Text text, size_t at) {
  if (text[at] == '.' || text[at] == '-') return PrecedesThreeNumbers(characters, text, at);
  if (text[at] == ':') return PrecedesHexGroup(characters, text, at);
  return text[at] != '%' || HasAt(text, at, U"%40") || HasAt(text, at, U"%2540");
}

}  // namespace

std::vector<size_t> FindAddressSigns(const Characters& characters, Text text) {
  std::vector<size_t> places;
  for (size_t at = 0; (at = characters.Find(text, at, kAddressMark)) < text.size(); ++at) {
    if (IsSign(characters, text, at)) places.push_back(at);
  }
  return places;
}

}  // namespace prep
