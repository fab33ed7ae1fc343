#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "bytes.h"

namespace prep {

// Finds the first of a set of pairs of bytes. It is fastest where they are rare in ASCII text.
class PairFinder {
 public:
  void Add(uint8_t first, uint8_t second);

  // Adds the pairs that a text which starts with `prefix` can start with.
  void AddOpenings(std::string_view prefix);

  // Where the first such pair starts; or else the last byte. `text` is not empty.
  size_t Find(std::string_view text) const;

 private:
  size_t FindWithAvx2(std::string_view text) const;

  BytePairs pairs_;
  // The ASCII bytes that start a pair with an ASCII byte, two spaces aside. The byte 0xHL has bit H
  // of element L, so that one vector instruction looks up 32 of them.
  std::array<uint8_t, 16> ascii_starts_ = {};
};

}  // namespace prep
