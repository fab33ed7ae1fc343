#include "bpe.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "search.h"
#include "unsupported.h"

namespace prep {
namespace {

constexpr size_t kFewSymbols = 64;
constexpr size_t kSlotsPerMerge = 2;
constexpr int kMaxBits = 24;
constexpr int kMaxEvictions = 500;
constexpr std::array<uint64_t, 2> kHashFactors = {0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F};

uint64_t Packed(uint32_t high, uint32_t low) { return uint64_t{high} << 32 | low; }

uint64_t PairOf(int32_t left, int32_t right) {
  return Packed(static_cast<uint32_t>(left), static_cast<uint32_t>(right));
}

}  // namespace

Merges::Merges(const std::vector<Merge>& merges) {
  const auto insert = [this](const Merge& merge) {
    Require(merge.left >= 0 && merge.right >= 0 && merge.id >= 0, "an id is negative");
    return Insert({PairOf(merge.left, merge.right), merge.rank, merge.id});
  };
  while ((size_t{1} << bits_) < kSlotsPerMerge * merges.size()) ++bits_;
  for (;; ++bits_) {
    Require(bits_ <= kMaxBits, "the merges are too many");
    slots_.assign((size_t{1} << bits_) + 1, Slot());  // The last stays empty.
    if (std::all_of(merges.begin(), merges.end(), insert)) return;
  }
}

inline std::array<size_t, 2> Merges::PlacesOf(uint64_t pair) const {
  const uint64_t hash = pair * kHashFactors[0];
  return {hash >> (64 - bits_), (hash ^ hash >> 32) * kHashFactors[1] >> (64 - bits_)};
}

// Returns false if the table is too full, and has then lost a merge.
bool Merges::Insert(Slot slot) {
  const auto [first, second] = PlacesOf(slot.pair);
  size_t place = slots_[second].pair == slot.pair ? second : first;
  for (int evictions = 0; evictions < kMaxEvictions; ++evictions) {
    std::swap(slot, slots_[place]);
    if (slot.id == kNoId || slot.pair == slots_[place].pair) return true;
    const auto places = PlacesOf(slot.pair);
    place = place == places[0] ? places[1] : places[0];
  }
  return false;
}

// An empty slot if the two do not merge.
inline const Merges::Slot& Merges::Find(int32_t left, int32_t right) const {
  const uint64_t pair = PairOf(left, right);
  const auto [first, second] = PlacesOf(pair);
  size_t place = slots_.size() - 1;
  // Each mask has all bits, or none.
  place ^= (place ^ first) & -size_t{slots_[first].pair == pair};
  place ^= (place ^ second) & -size_t{slots_[second].pair == pair};
  return slots_[place];
}

void Merges::Apply(std::vector<int32_t>& symbols) {
  if (symbols.size() < 2) return;
  symbols.size() <= kFewSymbols ? ApplyToFew(symbols) : ApplyToMany(symbols);
  symbols.erase(std::remove(symbols.begin(), symbols.end(), kNoId), symbols.end());
}

// It scans all pairs for each merge. A symbol that has joined its left neighbour becomes kNoId.
void Merges::ApplyToFew(std::vector<int32_t>& symbols) const {
  constexpr uint64_t kNoMerge = uint64_t{kNoRank} << 32;
  const auto count = static_cast<uint32_t>(symbols.size());
  // From 1 on, between two symbols that merge with nothing.
  std::array<int32_t, kFewSymbols + 2> ids, merged;
  std::array<uint64_t, kFewSymbols + 2> order;  // The rank of a symbol and the next, and its place.
  std::array<Link, kFewSymbols + 2> links;
  const auto look_up = [&](uint32_t left, uint32_t right) {
    const Slot& slot = Find(ids[left], ids[right]);
    order[left] = Packed(slot.rank, left);
    merged[left] = slot.id;
    links[left].next = right;
    links[right].previous = left;
  };
  ids[0] = ids[count + 1] = kNoId;
  std::copy(symbols.begin(), symbols.end(), &ids[1]);
  for (uint32_t left = 1; left < count; ++left) look_up(left, left + 1);
  links[1].previous = 0;
  links[count].next = count + 1;

  while (true) {
    uint64_t best = kNoMerge;
    for (uint32_t left = 1; left < count; ++left) best = std::min(best, order[left]);
    if (best == kNoMerge) break;
    const auto left = static_cast<uint32_t>(best);
    const uint32_t right = links[left].next;
    ids[left] = merged[left];
    ids[right] = kNoId;
    order[right] = kNoMerge;
    look_up(links[left].previous, left);
    look_up(left, links[right].next);
  }
  std::copy_n(&ids[1], count, symbols.begin());
}

// The same by a queue, so that a long word takes no quadratic time.
void Merges::ApplyToMany(std::vector<int32_t>& symbols) {
  Require(symbols.size() < UINT32_MAX, "a word is too long");
  const auto count = static_cast<uint32_t>(symbols.size());
  links_.resize(count);
  for (uint32_t at = 0; at < count; ++at) links_[at] = {at - 1, at + 1};
  const auto merge_at = [&](uint32_t left) -> const Slot& {
    if (left >= count || links_[left].next >= count) return slots_.back();
    return Find(symbols[left], symbols[links_[left].next]);
  };
  const auto propose = [&](uint32_t left) {
    const uint32_t rank = merge_at(left).rank;
    if (rank == kNoRank) return;
    queue_.push_back(Packed(rank, left));
    std::push_heap(queue_.begin(), queue_.end(), std::greater<>());
  };
  queue_.clear();
  for (uint32_t left = 0; left < count; ++left) propose(left);

  while (!queue_.empty()) {
    std::pop_heap(queue_.begin(), queue_.end(), std::greater<>());
    const uint64_t best = queue_.back();
    queue_.pop_back();
    const auto left = static_cast<uint32_t>(best);
    const Slot& merge = merge_at(left);
    if (Packed(merge.rank, left) != best) continue;  // One of the pair has merged since.
    const uint32_t right = links_[left].next;
    symbols[left] = merge.id;
    symbols[right] = kNoId;
    links_[left].next = links_[right].next;
    if (links_[left].next < count) links_[links_[left].next].previous = left;
    propose(links_[left].previous);
    propose(left);
  }
}

}  // namespace prep
