#pragma once

#include <string>
#include <string_view>

#include "bytes.h"
#include "character_map.h"
#include "model.h"
#include "pair_finder.h"
#include "trie.h"

namespace prep {

// What SentencePiece does to a text before it seeks pieces, with a plain space for U+2581.
//
//   "  ﬁne   day ", with NFKC  ->  " fine day"
class Normaliser {
 public:
  explicit Normaliser(const Model& model);

  bool has_rules() const { return !rules_.empty(); }

  // Replaces the content of `normalised`. `text` is valid UTF-8.
  void Normalise(std::string_view text, std::string& normalised) const;

 private:
  size_t UnchangedPrefix(std::string_view text) const;
  Rule RuleFor(std::string_view text) const;

  CharacterMap rules_;
  Trie user_defined_;  // No rule applies inside these.
  PairFinder may_change_;
  bool adds_space_;
  bool removes_spaces_;
};

// Appends `text` with a plain space for each U+2581.
void AppendWithPlainSpaces(std::string_view text, std::string& out);

}  // namespace prep
