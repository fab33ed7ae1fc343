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
    int32_t left, right;  // Below 2 ** 20 - 2.
    int32_t id;           // What they become.
    uint32_t rank;        // The lowest is applied first.
  };

  // Of two merges of the same pair, the later counts.
  explicit Merges(const std::vector<Merge>& merges = {});

  // Merges the pair of the lowest rank, and of equals the leftmost, until none is left.
  void Apply(std::vector<int32_t>& symbols);

 private:
  struct Link {
    uint32_t previous, next;  // Past the ends, each is at least the number of symbols.
  };

  std::array<size_t, 2> PlacesOf(uint64_t pair) const;
  bool Insert(const Merge& merge);
  size_t Find(int32_t left, int32_t right) const;
  uint32_t RankAt(size_t place) const;
  void ApplyToFew(std::vector<int32_t>& symbols) const;
  void ApplyToMany(std::vector<int32_t>& symbols);

  // A cuckoo hash table: a pair is in one of two places, so a look-up needs no loop or branch.
  // A slot has a pair and its rank, in few enough bytes to stay in the processor's cache.
  std::vector<uint64_t, HugePages<uint64_t>> slots_;
  std::vector<int32_t> results_;  // For each slot, the id that its pair becomes.
  int bits_ = 1;

  std::vector<Link> links_;
  std::vector<uint64_t> queue_;
};

}  // namespace prep
