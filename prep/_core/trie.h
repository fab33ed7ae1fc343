#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "bytes.h"
#include "huge_pages.h"

namespace prep {

// Finds the keys that a text starts with, at one memory access a byte.
//
// It is a double array: the child of a node by byte b lies at the node's `base` + b, if the node
// there names it as its `parent`.
class Trie {
 public:
  struct Key {
    std::string text;  // Not empty.
    int32_t id;        // Not negative.
    float score;
  };

  // Throws Unsupported if a key comes twice.
  explicit Trie(std::vector<Key> keys = {});

  // Calls found(size, id, score) for each key that `text` starts with, shortest first.
  template <typename Found>
  void ForEachPrefix(std::string_view text, Found found) const {
    uint32_t at = 0;
    for (size_t size = 1; size <= text.size(); ++size) {
      const uint32_t child = nodes_[at].base + Byte(text[size - 1]);
      const Node& node = nodes_[child];
      if (node.parent != at) return;
      if (node.id >= 0) found(size, node.id, node.score);
      at = child;
    }
  }

  struct Match {
    size_t size = 0;  // If there is none.
    int32_t id = -1;
  };

  // The longest key that `text` starts with, among the shortest `most`.
  Match LongestPrefix(std::string_view text, size_t most = SIZE_MAX) const {
    Match longest;
    size_t count = 0;
    ForEachPrefix(text, [&](size_t size, int32_t id, float) {
      if (++count <= most) longest = {size, id};
    });
    return longest;
  }

  // The id of a key, or -1.
  int32_t Find(std::string_view key) const {
    const Match match = LongestPrefix(key);
    return match.size == key.size() ? match.id : -1;
  }

 private:
  static constexpr uint32_t kFree = UINT32_MAX;

  struct Node {
    uint32_t base = 0;
    uint32_t parent = kFree;
    int32_t id = -1;  // Of the key that ends here.
    float score = 0;
  };

  uint32_t FreeBase(const std::vector<uint8_t>& labels);

  std::vector<Node, HugePages<Node>> nodes_;  // Any base + any byte lies inside.
  size_t first_free_ = 1;
};

}  // namespace prep
