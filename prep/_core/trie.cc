#include "trie.h"

#include <algorithm>

#include "unsupported.h"

namespace prep {
namespace {

// Room is sought only so far back from the end, which keeps building linear in time.
constexpr size_t kSearchedNodes = 2 * kByteValues;
constexpr size_t kMaxNodes = 1 << 24;

// The keys from `first` up to `end` share their first `depth` bytes, which lead to `node`.
struct Branch {
  uint32_t node;
  size_t depth;
  size_t first;
  size_t end;
};

// A node for each distinct prefix of sorted keys, and some for the gaps between them.
size_t LikelyNodes(const std::vector<Trie::Key>& keys) {
  size_t nodes = 0;
  std::string_view before;
  for (const Trie::Key& key : keys) {
    const std::string& text = key.text;
    const auto differs = std::mismatch(text.begin(), text.end(), before.begin(), before.end());
    nodes += static_cast<size_t>(text.end() - differs.first);
    before = text;
  }
  return std::min(nodes + nodes / 8 + kSearchedNodes, kMaxNodes);
}

}  // namespace

Trie::Trie(std::vector<Key> keys) : nodes_(kByteValues) {
  std::sort(keys.begin(), keys.end(), [](const Key& a, const Key& b) { return a.text < b.text; });
  nodes_.reserve(LikelyNodes(keys));
  std::vector<Branch> waiting = {{0, 0, 0, keys.size()}};
  std::vector<uint8_t> labels;
  std::vector<size_t> boundaries;
  while (!waiting.empty()) {
    const Branch branch = waiting.back();
    waiting.pop_back();
    labels.clear();
    boundaries.clear();
    for (size_t index = branch.first; index < branch.end; ++index) {
      const Key& key = keys[index];
      if (key.text.size() == branch.depth) {
        Require(index == branch.first, "a piece comes twice");
        nodes_[branch.node].id = key.id;
        nodes_[branch.node].score = key.score;
      } else if (labels.empty() || labels.back() != Byte(key.text[branch.depth])) {
        labels.push_back(Byte(key.text[branch.depth]));
        boundaries.push_back(index);
      }
    }
    if (labels.empty()) continue;
    boundaries.push_back(branch.end);

    const uint32_t base = FreeBase(labels);
    nodes_[branch.node].base = base;
    for (size_t child = 0; child < labels.size(); ++child) {
      const uint32_t node = base + labels[child];
      nodes_[node].parent = branch.node;
      waiting.push_back({node, branch.depth + 1, boundaries[child], boundaries[child + 1]});
    }
  }
}

// The first base at which the nodes for all these labels, which rise, are free. It is never 0, so
// that no child lands on the root.
uint32_t Trie::FreeBase(const std::vector<uint8_t>& labels) {
  if (nodes_.size() > kSearchedNodes) {
    first_free_ = std::max(first_free_, nodes_.size() - kSearchedNodes);
  }
  while (first_free_ < nodes_.size() && nodes_[first_free_].parent != kFree) ++first_free_;
  for (size_t base = first_free_ > labels[0] ? first_free_ - labels[0] : 1;; ++base) {
    if (nodes_.size() < base + kByteValues) {
      Require(base < kMaxNodes, "the pieces are too many");
      nodes_.resize(base + kByteValues);
    }
    const auto is_free = [&](uint8_t label) { return nodes_[base + label].parent == kFree; };
    if (std::all_of(labels.begin(), labels.end(), is_free)) return static_cast<uint32_t>(base);
  }
}

}  // namespace prep
