#include "bpe.h"

#include <algorithm>
#include <cstring>
#include <queue>
#include <utility>

namespace prep {
namespace {

constexpr size_t kCodePoints = 0x110000;
constexpr int kRecentBits = 18;
constexpr size_t kFewBytes = 48;
constexpr size_t kSlotsPerMerge = 2;
constexpr uint64_t kScatter = 0x9E3779B97F4A7C15;
constexpr int32_t kNone = -1;

uint64_t PairKey(int32_t left, int32_t right) {
  return uint64_t{static_cast<uint32_t>(left)} << 32 | static_cast<uint32_t>(right);
}

// Up to eight bytes as one number, on a little-endian machine.
// Two loads that may overlap are quicker than a copy of any size.
uint64_t Packed(const char* bytes, size_t size) {
  if (size >= sizeof(uint32_t)) {
    uint32_t first, last;
    std::memcpy(&first, bytes, sizeof(first));
    std::memcpy(&last, bytes + size - sizeof(last), sizeof(last));
    return first | uint64_t{last} << 8 * (size - sizeof(last));
  }
  uint64_t packed = 0;
  for (size_t at = 0; at < size; ++at) packed = packed << 8 | static_cast<uint8_t>(bytes[at]);
  return packed;
}

// Of 's, 't, 'm, 'd, 're, 've or 'll at the start of a text; or else 0.
size_t ContractionSize(std::string_view text) {
  if (text.size() < 2 || text[0] != '\'') return 0;
  if (text[1] == 's' || text[1] == 't' || text[1] == 'm' || text[1] == 'd') return 2;
  const std::string_view ending = text.substr(1, 2);
  return ending == "re" || ending == "ve" || ending == "ll" ? 3 : 0;
}

}  // namespace

BpeEncoder::BpeEncoder(const std::array<int32_t, 256>& byte_ids, const std::vector<Merge>& merges,
                       std::function<int(uint32_t)> kind_of)
    : byte_ids_(byte_ids),
      kind_of_(std::move(kind_of)),
      kinds_(kCodePoints, kUnknown),
      recent_(size_t{1} << kRecentBits) {
  while ((size_t{1} << merge_bits_) < kSlotsPerMerge * merges.size()) ++merge_bits_;
  uint32_t rank = 0;
  merges_.resize(size_t{1} << merge_bits_);
  for (const auto& [left, right, id] : merges) {
    merges_[SlotOf(PairKey(left, right))] = {PairKey(left, right), rank++, id};
  }
}

void BpeEncoder::Encode(std::string_view text, std::vector<int32_t>& ids) {
  for (size_t start = 0; start < text.size();) {
    const size_t end = WordEnd(text, start);
    EncodeWord(text.substr(start, end - start), ids);
    start = end;
  }
}

inline BpeEncoder::Character BpeEncoder::CharacterAt(std::string_view text, size_t at) {
  uint32_t code_point = static_cast<uint8_t>(text[at]);
  size_t end = at + 1;
  if (code_point >= 0x80) {
    const size_t size = code_point < 0xE0 ? 2 : code_point < 0xF0 ? 3 : 4;
    code_point &= 0x7Fu >> size;
    for (; end < at + size; ++end) code_point = code_point << 6 | (text[end] & 0x3F);
  }
  if (kinds_[code_point] == kUnknown) kinds_[code_point] = static_cast<Kind>(kind_of_(code_point));
  return {kinds_[code_point], end};
}

// A word is a contraction, or a run of one kind with any one space before it. A run of white space
// leaves its last character to whatever follows, unless that is a digit which was split off.
size_t BpeEncoder::WordEnd(std::string_view text, size_t start) {
  if (const size_t size = ContractionSize(text.substr(start))) return start + size;
  Character last = CharacterAt(text, start);
  if (last.kind == kDigit) return last.end;
  if (text[start] == ' ' && last.end < text.size()) {
    const Character next = CharacterAt(text, last.end);
    if (next.kind != kSpace && next.kind != kDigit) last = next;
  }
  size_t last_start = start;
  while (last.end < text.size()) {
    const auto byte = static_cast<uint8_t>(text[last.end]);
    if (byte < 0x80 && kinds_[byte] == last.kind) {  // Most characters need no more than this.
      last_start = last.end++;
      continue;
    }
    const Character next = CharacterAt(text, last.end);
    if (next.kind != last.kind) {
      const bool gives_one_back = last.kind == kSpace && next.kind != kDigit && last_start > start;
      return gives_one_back ? last_start : last.end;
    }
    last_start = last.end;
    last = next;
  }
  return last.end;
}

void BpeEncoder::EncodeWord(std::string_view word, std::vector<int32_t>& ids) {
  std::array<uint64_t, 2> key = {};
  if (word.size() >= sizeof(key)) {
    return word.size() <= kFewBytes ? MergeFewBytes(word, ids) : MergeBytes(word, ids);
  }
  const size_t head = std::min(word.size(), sizeof(uint64_t));
  key[0] = Packed(word.data(), head);
  key[1] = Packed(word.data() + head, word.size() - head) | uint64_t{word.size()} << 56;
  const uint64_t hash = (key[0] * kScatter ^ key[1]) * kScatter;
  Recent& recent = recent_[hash >> (64 - kRecentBits)];
  if (recent.word[0] == key[0] && recent.word[1] == key[1]) {
    for (const int32_t id : recent.ids) {
      if (id == kNone) break;
      ids.push_back(id);
    }
    return;
  }
  const auto before = static_cast<std::ptrdiff_t>(ids.size());
  MergeFewBytes(word, ids);
  if (ids.size() - static_cast<size_t>(before) > recent.ids.size()) return;
  recent.word = key;
  recent.ids.fill(kNone);
  std::copy(ids.begin() + before, ids.end(), recent.ids.begin());
}

size_t BpeEncoder::SlotOf(uint64_t pair) const {
  size_t slot = pair * kScatter >> (64 - merge_bits_);
  while (merges_[slot].id != kNone && merges_[slot].pair != pair) {
    slot = (slot + 1) & (merges_.size() - 1);
  }
  return slot;
}

const BpeEncoder::Merged* BpeEncoder::Find(int32_t left, int32_t right) const {
  const Merged& merged = merges_[SlotOf(PairKey(left, right))];
  return merged.id == kNone ? nullptr : &merged;
}

// Merges the pair of the highest rank, and of equals the leftmost, until none is left.
void BpeEncoder::MergeFewBytes(std::string_view word, std::vector<int32_t>& ids) const {
  constexpr Merged kNoMerge = {0, UINT32_MAX, kNone};
  int32_t symbols[kFewBytes];
  Merged pairs[kFewBytes];  // What each symbol and the next would become.
  size_t count = 0;
  for (const char byte : word) {
    const int32_t id = byte_ids_[static_cast<uint8_t>(byte)];
    if (id != kNone) symbols[count++] = id;
  }
  const auto look_up = [&](size_t left) {
    const Merged* merged = left + 1 < count ? Find(symbols[left], symbols[left + 1]) : nullptr;
    pairs[left] = merged ? *merged : kNoMerge;
  };
  for (size_t left = 0; left < count; ++left) look_up(left);
  while (count > 1) {
    size_t best = 0;
    for (size_t left = 1; left < count; ++left) {
      if (pairs[left].rank < pairs[best].rank) best = left;
    }
    if (pairs[best].id == kNone) break;
    symbols[best] = pairs[best].id;
    --count;
    for (size_t at = best + 1; at < count; ++at) {
      symbols[at] = symbols[at + 1];
      pairs[at] = pairs[at + 1];
    }
    look_up(best);
    if (best > 0) look_up(best - 1);
  }
  ids.insert(ids.end(), symbols, symbols + count);
}

// The same by a queue, so that a long word takes no quadratic time.
void BpeEncoder::MergeBytes(std::string_view word, std::vector<int32_t>& ids) const {
  struct Symbol {
    int32_t id;
    size_t previous, next;  // Past the ends, each is at least the number of symbols.
  };
  std::vector<Symbol> symbols;
  symbols.reserve(word.size());
  for (const char byte : word) {
    const int32_t id = byte_ids_[static_cast<uint8_t>(byte)];
    if (id != kNone) symbols.push_back({id, symbols.size() - 1, symbols.size() + 1});
  }

  using Candidate = std::tuple<uint32_t, size_t, int32_t>;  // Its rank, its left symbol, its id.
  std::vector<Candidate> room;
  room.reserve(2 * symbols.size());
  std::priority_queue queue(std::greater<>(), std::move(room));
  const auto merged_at = [&](size_t left) -> const Merged* {
    if (left >= symbols.size() || symbols[left].next >= symbols.size()) return nullptr;
    return Find(symbols[left].id, symbols[symbols[left].next].id);
  };
  const auto propose = [&](size_t left) {
    if (const Merged* merged = merged_at(left)) queue.emplace(merged->rank, left, merged->id);
  };
  for (size_t left = 0; left < symbols.size(); ++left) propose(left);

  while (!queue.empty()) {
    const auto [rank, left, id] = queue.top();
    queue.pop();
    const Merged* current = merged_at(left);
    if (current == nullptr || current->id != id) continue;  // One of the pair has merged since.
    Symbol& right = symbols[symbols[left].next];
    symbols[left].id = id;
    symbols[left].next = right.next;
    right.id = kNone;
    if (right.next < symbols.size()) symbols[right.next].previous = left;
    propose(symbols[left].previous);
    propose(left);
  }
  for (const Symbol& symbol : symbols) {
    if (symbol.id != kNone) ids.push_back(symbol.id);
  }
}

}  // namespace prep
