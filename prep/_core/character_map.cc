#include "character_map.h"

#include "unsupported.h"

namespace prep {
namespace {

constexpr size_t kUnitBytes = 4;
constexpr int kMaxMatches = 32;  // SentencePiece looks at no more.

// A unit is either a rule's place among the replacements, or a node.
constexpr uint32_t kIsRule = 1u << 31;
constexpr uint32_t kLabel = 0xFF;
constexpr uint32_t kHasRule = 1u << 8;
constexpr uint32_t kHasWideOffset = 1u << 9;  // Its offset counts in steps of 256.
constexpr int kOffsetShift = 10;

constexpr char kDamaged[] = "the character map is damaged";

}  // namespace

CharacterMap::CharacterMap(std::string_view stored) {
  if (stored.empty()) return;
  Require(stored.size() > kUnitBytes, kDamaged);
  const size_t trie_bytes = LittleEndian32(stored.data());
  stored.remove_prefix(kUnitBytes);
  Require(trie_bytes > 0 && trie_bytes < stored.size() && trie_bytes % kUnitBytes == 0, kDamaged);
  for (size_t offset = 0; offset < trie_bytes; offset += kUnitBytes) {
    units_.push_back(LittleEndian32(stored.data() + offset));
  }
  replacements_ = stored.substr(trie_bytes);
  Require(replacements_.back() == '\0' && IsWholeCharacters(replacements_), kDamaged);
}

CharacterMap::Node CharacterMap::NodeAt(size_t index) const {
  const uint32_t unit = units_[index];
  const size_t offset = size_t{unit >> kOffsetShift} << (unit & kHasWideOffset ? 8 : 0);
  return {index ^ offset, (unit & kHasRule) != 0};
}

std::optional<CharacterMap::Node> CharacterMap::Child(Node node, uint8_t byte) const {
  const size_t index = node.children ^ byte;
  Require(index < units_.size(), kDamaged);
  if ((units_[index] & (kIsRule | kLabel)) != byte) return std::nullopt;
  return NodeAt(index);
}

std::optional<Rule> CharacterMap::Find(std::string_view text) const {
  if (empty()) return std::nullopt;
  size_t longest = 0;
  size_t rule_index = 0;
  int matches = 0;
  std::optional<Node> node = NodeAt(0);
  for (size_t size = 1; size <= text.size() && matches < kMaxMatches; ++size) {
    node = Child(*node, Byte(text[size - 1]));
    if (!node) break;
    if (node->has_rule) {
      longest = size;
      rule_index = node->children;
      ++matches;
    }
  }
  if (matches == 0) return std::nullopt;

  Require(rule_index < units_.size(), kDamaged);
  const size_t place = units_[rule_index] & ~kIsRule;
  Require(place < replacements_.size() && !IsContinuation(Byte(replacements_[place])), kDamaged);
  Require(longest == text.size() || !IsContinuation(Byte(text[longest])), kDamaged);
  return Rule{longest, replacements_.c_str() + place};
}

bool CharacterMap::MayMatch(uint8_t first, uint8_t second) const {
  if (empty()) return false;
  const std::optional<Node> node = Child(NodeAt(0), first);
  return node && (node->has_rule || Child(*node, second));
}

}  // namespace prep
