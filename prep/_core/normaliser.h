#pragma once

#include <string>
#include <string_view>
#include <vector>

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

  // Replaces the content of `normalised`. `text` is valid UTF-8. If `origins` is given, it gets the
  // place in `text` that each normalised byte came from, and then the place where the last ended.
  void Normalise(std::string_view text, std::string& normalised,
                 std::vector<size_t>* origins = nullptr) const;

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
std::string WithPlainSpaces(std::string_view text);

}  // namespace prep
