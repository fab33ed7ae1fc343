#include "wordpiece.h"

#include <algorithm>
#include <utility>

namespace prep {
namespace {

inline bool IsPunctuation(uint8_t byte) {
  const bool is_alphanumeric = IsBetween(byte | ('a' - 'A'), 'a', 'z') | IsBetween(byte, '0', '9');
  return IsBetween(byte, '!', '~') & !is_alphanumeric;
}

}  // namespace

WordPiece::WordPiece(const std::vector<std::string>& pieces, std::string_view prefix,
                     int32_t unknown_id, size_t max_characters)
    : unknown_id_(unknown_id), max_characters_(max_characters) {
  std::vector<Trie::Key> first, later;
  for (size_t id = 0; id < pieces.size(); ++id) {
    const std::string& piece = pieces[id];
    if (!piece.empty()) first.push_back({piece, static_cast<int32_t>(id), 0});
    if (piece.size() > prefix.size() && StartsWith(piece, prefix)) {
      later.push_back({piece.substr(prefix.size()), static_cast<int32_t>(id), 0});
    }
  }
  first_pieces_ = Trie(std::move(first));
  later_pieces_ = Trie(std::move(later));
}

// A word keeps one space before it, which saves a look-up. Any more are a word with no ids.
void WordPiece::MarkWords(std::string_view text, uint8_t* __restrict starts) {
  const char* const bytes = text.data();
  for (size_t at = 1; at < text.size(); ++at) {
    const uint8_t before = Byte(bytes[at - 1]);
    const uint8_t byte = Byte(bytes[at]);
    const bool is_cut = (byte == ' ') | IsPunctuation(byte) | IsPunctuation(before);
    starts[at] = (is_cut & (before != ' ')) | ((byte == ' ') & (bytes[at + 1] != ' '));
  }
}

const Path& WordPiece::Find(std::string_view word, float) {
  word.remove_prefix(std::min(word.find_first_not_of(' '), word.size()));
  const auto starts_character = [](char byte) { return !IsContinuation(Byte(byte)); };
  const bool is_too_long = word.size() > max_characters_ &&
                           static_cast<size_t>(std::count_if(word.begin(), word.end(),
                                                             starts_character)) > max_characters_;
  path_.ids.clear();
  while (!word.empty() && !is_too_long) {
    const Trie::Match piece =
        (path_.ids.empty() ? first_pieces_ : later_pieces_).LongestPrefix(word);
    if (piece.size == 0) break;
    path_.ids.push_back(piece.id);
    word.remove_prefix(piece.size);
  }
  if (!word.empty()) path_.ids = {unknown_id_};
  return path_;
}

}  // namespace prep
