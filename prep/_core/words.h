// The hashes of a text's words, and the MinHashes of its shingles.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace prep {

// What a character is, as prep/corpus/letters.py flags it.
constexpr uint8_t kLetter = 2;
constexpr uint8_t kMark = 4;
constexpr uint8_t kUnspaced = 8;
constexpr uint8_t kWide = 16;
constexpr uint64_t kLetterBase = 0x9E3779B97F4A7C15;

// Appends the hash of each word of one text. Its twin is `Letters`, which states the rule.
void HashWords(const uint32_t* code_points, const uint8_t* flags, size_t size,
               std::vector<uint64_t>& hashes);

// `count` orderings of the 32-bit integers. Each maps x to x * multiplier + offset.
struct Orderings {
  const uint32_t* multipliers;
  const uint32_t* offsets;
  size_t count;
};

// Lowers each of `least` to the least value of any shingle's low half under that ordering.
void MinHash(const uint64_t* shingles, size_t size, const Orderings& orderings, uint32_t* least);

}  // namespace prep
