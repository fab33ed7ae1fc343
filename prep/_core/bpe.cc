#include "bpe.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "search.h"
#include "unsupported.h"

namespace prep {
namespace {

constexpr int kIdBits = 20;
constexpr int kRankBits = 24;
constexpr uint32_t kIdMask = (1 << kIdBits) - 1;
constexpr uint32_t kNoRank = (1 << kRankBits) - 1;
constexpr uint64_t kEmpty = UINT64_MAX;

constexpr size_t kFewSymbols = 64;
constexpr size_t kSlotsPerMerge = 2;
constexpr int kMaxBits = 24;
constexpr int kMaxEvictions = 500;
constexpr std::array<uint64_t, 2> kHashFactors = {0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F};

uint64_t Packed(uint32_t high, uint32_t low) { return uint64_t{high} << 32 | low; }

bool IsId(int32_t id) { return id >= 0 && static_cast<uint32_t>(id) < kIdMask - 1; }

// No slot, not even an empty one, has a pair with kNoId.
uint64_t PairOf(int32_t left, int32_t right) {
  return uint64_t{static_cast<uint32_t>(left + 1) & kIdMask} << kIdBits |
         (static_cast<uint32_t>(right + 1) & kIdMask);
}

}  // namespace

Merges::Merges(const std::vector<Merge>& merges) {
  const auto insert = [this](const Merge& merge) { return Insert(merge); };
  while ((size_t{1} << bits_) < kSlotsPerMerge * merges.size()) ++bits_;
  for (;; ++bits_) {
    Require(bits_ <= kMaxBits, "the merges are too many");
    slots_.assign((size_t{1} << bits_) + 1, kEmpty);  // The last stays empty.
    results_.assign(slots_.size(), kNoId);
    if (std::all_of(merges.begin(), merges.end(), insert)) return;
  }
}

inline std::array<size_t, 2> Merges::PlacesOf(uint64_t pair) const {
  const uint64_t hash = pair * kHashFactors[0];
  return {hash >> (64 - bits_), (hash ^ hash >> 32) * kHashFactors[1] >> (64 - bits_)};
}

// Returns false if the table is too full, and has then lost a merge.
bool Merges::Insert(const Merge& merge) {
  Require(IsId(merge.left) && IsId(merge.right) && IsId(merge.id) && merge.rank < kNoRank,
          "the pieces are too many");
  const uint64_t pair = PairOf(merge.left, merge.right);
  uint64_t slot = pair << kRankBits | merge.rank;
  int32_t result = merge.id;
  const auto [first, second] = PlacesOf(pair);
  size_t place = slots_[second] >> kRankBits == pair ? second : first;
  for (int evictions = 0; evictions < kMaxEvictions; ++evictions) {
    std::swap(slot, slots_[place]);
    std::swap(result, results_[place]);
    if (slot == kEmpty || slot >> kRankBits == slots_[place] >> kRankBits) return true;
    const auto places = PlacesOf(slot >> kRankBits);
    place = place == places[0] ? places[1] : places[0];
  }
  return false;
}

// The place of a pair's slot, or of an empty one if the two do not merge.
inline size_t Merges::Find(int32_t left, int32_t right) const {
  const uint64_t pair = PairOf(left, right);
  const auto [first, second] = PlacesOf(pair);
  size_t place = slots_.size() - 1;
  // Each mask has all bits, or none.
  place ^= (place ^ first) & -size_t{slots_[first] >> kRankBits == pair};
  place ^= (place ^ second) & -size_t{slots_[second] >> kRankBits == pair};
  return place;
}

inline uint32_t Merges::RankAt(size_t place) const { return slots_[place] & kNoRank; }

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
    const size_t place = Find(ids[left], ids[right]);
    order[left] = Packed(RankAt(place), left);
    merged[left] = results_[place];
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
  const auto merge_at = [&](uint32_t left) {
    if (left >= count || links_[left].next >= count) return slots_.size() - 1;
    return Find(symbols[left], symbols[links_[left].next]);
  };
  const auto propose = [&](uint32_t left) {
    const uint32_t rank = RankAt(merge_at(left));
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
    const size_t place = merge_at(left);
    if (Packed(RankAt(place), left) != best) continue;  // One of the pair has merged since.
    const uint32_t right = links_[left].next;
    symbols[left] = results_[place];
    symbols[right] = kNoId;
    links_[left].next = links_[right].next;
    if (links_[left].next < count) links_[links_[left].next].previous = left;
    propose(links_[left].previous);
    propose(left);
  }
}

}  // namespace prep
