#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "bytes.h"

namespace prep {

// The first `size` bytes of a text become `replacement`.
struct Rule {
  size_t size;
  std::string_view replacement;
};

// A model's normalisation rules, such as NFKC, as SentencePiece stores them: the size of a trie in
// the format of darts-clone, that trie, and the replacements, each ended by a NUL.
class CharacterMap {
 public:
  // No bytes mean no rules. Throws Unsupported if they are damaged.
  explicit CharacterMap(std::string_view stored);

  bool empty() const { return units_.empty(); }

  // The longest rule that `text` starts with. Throws Unsupported if it would split a character.
  std::optional<Rule> Find(std::string_view text) const;

  // Whether a text that starts with these two bytes can have a rule.
  bool MayMatch(uint8_t first, uint8_t second) const;

 private:
  // A node's children lie at `children` XOR their bytes, and any rule of its own at `children`.
  struct Node {
    size_t children;
    bool has_rule;
  };

  Node NodeAt(size_t index) const;
  std::optional<Node> Child(Node node, uint8_t byte) const;

  std::vector<uint32_t> units_;
  std::string replacements_;
};

}  // namespace prep
