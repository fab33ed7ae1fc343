#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "search.h"
#include "trie.h"

namespace prep {

// BERT's WordPiece: the longest piece that fits, again and again, or else one unknown id.
//
// Words end at plain spaces and at ASCII punctuation. The normaliser must have made all other white
// space plain, and have put spaces around all other punctuation.
class WordPiece : public Search {
 public:
  // `pieces` are by id, and empty for an id that has none. `prefix` marks those inside a word.
  WordPiece(const std::vector<std::string>& pieces, std::string_view prefix, int32_t unknown_id,
            size_t max_characters);

  void MarkWords(std::string_view text, uint8_t* starts) override;
  const Path& Find(std::string_view word, float start_score) override;

 private:
  Trie first_pieces_;
  Trie later_pieces_;
  int32_t unknown_id_;
  size_t max_characters_;
};

}  // namespace prep
