#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "huge_pages.h"
#include "search.h"

namespace prep {

// The paths of the words that were searched, packed tightly. When it is full, it starts afresh.
class WordStore {
 public:
  // A word's path as it is kept. Its ids follow it, and then the word's bytes.
  struct Record {
    uint16_t word_size;
    uint16_t id_count;
    float limit;
  };

  struct Found {
    const int32_t* ids = nullptr;  // If the word is not there. Valid until the next `Keep`.
    size_t id_count = 0;
    float limit = 0;
  };

  // It has 2 ** bits slots, and takes about 20 bytes for each.
  explicit WordStore(int bits = 1);

  // `hash` is a function of the word alone, and its high bits are well mixed.
  Found Find(std::string_view word, uint64_t hash) const;

  // The two steps of a `Find` that wait for memory. Each can be started for many words at once.
  void PrefetchSlot(uint64_t hash) const { __builtin_prefetch(&slots_[hash >> (64 - bits_)]); }
  void PrefetchRecord(uint64_t hash) const;

  // It passes over a word that is too long to be likely to come again.
  void Keep(std::string_view word, uint64_t hash, const Path& path);

 private:
  size_t SlotOf(std::string_view word, uint64_t hash) const;
  Record RecordAt(uint32_t slot) const;
  bool Holds(uint32_t slot, std::string_view word, uint64_t hash) const;

  int bits_;
  size_t count_ = 0;
  // A hash table with open addressing. A slot has some bits of the hash, and a place in `cells_`.
  std::vector<uint32_t, HugePages<uint32_t>> slots_;
  std::vector<int32_t, HugePages<int32_t>> cells_;
};

}  // namespace prep
