// Byte-level BPE on GPT-2's words. The `tokenizers` library is its twin, and gives the same ids.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string_view>
#include <tuple>
#include <vector>

#include "huge_pages.h"

namespace prep {

class BpeEncoder {
 public:
  // What a character is to GPT-2's pattern. A kDigit is split off alone before that is applied.
  enum Kind : uint8_t { kUnknown, kLetter, kNumber, kSpace, kOther, kDigit };
  using Merge = std::tuple<int32_t, int32_t, int32_t>;  // Two ids, and the one that they become.

  // `byte_ids` has -1 for a byte with no token, which is left out. Of the merges, the first ranks
  // highest. `kind_of` is asked once for each code point, so that its tables are the library's.
  BpeEncoder(const std::array<int32_t, 256>& byte_ids, const std::vector<Merge>& merges,
             std::function<int(uint32_t)> kind_of);

  // Appends the ids of a text in valid UTF-8.
  void Encode(std::string_view text, std::vector<int32_t>& ids);

 private:
  struct Character {
    Kind kind;
    size_t end;
  };
  struct Merged {
    uint64_t pair = 0;
    uint32_t rank = 0;
    int32_t id = -1;  // In an empty slot.
  };
  // A short word with its size, and its ids, padded with -1.
  struct Recent {
    std::array<uint64_t, 2> word;
    std::array<int32_t, 12> ids;
  };

  Character CharacterAt(std::string_view text, size_t at);
  size_t WordEnd(std::string_view text, size_t start);
  void EncodeWord(std::string_view word, std::vector<int32_t>& ids);
  void MergeFewBytes(std::string_view word, std::vector<int32_t>& ids) const;
  void MergeBytes(std::string_view word, std::vector<int32_t>& ids) const;
  size_t SlotOf(uint64_t pair) const;
  const Merged* Find(int32_t left, int32_t right) const;

  std::array<int32_t, 256> byte_ids_;
  int merge_bits_ = 1;
  std::vector<Merged> merges_;  // A hash table, with open addressing.
  std::function<int(uint32_t)> kind_of_;
  std::vector<Kind> kinds_;
  std::vector<Recent, HugePages<Recent>> recent_;
};

}  // namespace prep
