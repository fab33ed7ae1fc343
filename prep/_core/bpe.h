#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "huge_pages.h"

namespace prep {

// The merges of a BPE model, and their application to the symbols of a word.
class Merges {
 public:
  struct Merge {
    int32_t left, right;  // Not negative.
    int32_t id;           // What they become.
    uint32_t rank;        // The lowest is applied first.
  };

  // Of two merges of the same pair, the later counts.
  explicit Merges(const std::vector<Merge>& merges = {});

  // Merges the pair of the lowest rank, and of equals the leftmost, until none is left.
  void Apply(std::vector<int32_t>& symbols);

 private:
  static constexpr uint32_t kNoRank = UINT32_MAX;

  struct Slot {
    uint64_t pair = UINT64_MAX;  // If it is empty.
    uint32_t rank = kNoRank;
    int32_t id = -1;
  };

  struct Link {
    uint32_t previous, next;  // Past the ends, each is at least the number of symbols.
  };

  std::array<size_t, 2> PlacesOf(uint64_t pair) const;
  bool Insert(Slot slot);
  const Slot& Find(int32_t left, int32_t right) const;
  void ApplyToFew(std::vector<int32_t>& symbols) const;
  void ApplyToMany(std::vector<int32_t>& symbols);

  // A cuckoo hash table: a pair is in one of two places, so a look-up needs no loop or branch.
  std::vector<Slot, HugePages<Slot>> slots_;
  int bits_ = 1;

  std::vector<Link> links_;
  std::vector<uint64_t> queue_;
};

}  // namespace prep
