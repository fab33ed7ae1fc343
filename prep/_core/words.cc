#include "words.h"

#include <algorithm>

#include "vectors.h"

namespace prep {
namespace {

// Always inlined, so that each caller's instruction set decides how it is vectorised.
__attribute__((always_inline)) inline void Lower(const uint64_t* shingles, size_t size,
                                                 const Orderings& orderings, uint32_t* least) {
  constexpr size_t kStretch = 1024;  // It stays in the first cache for all the orderings.
  uint32_t low_halves[kStretch];
  for (size_t start = 0; start < size; start += kStretch) {
    const size_t count = std::min(kStretch, size - start);
    for (size_t at = 0; at < count; ++at) {
      low_halves[at] = static_cast<uint32_t>(shingles[start + at]);
    }
    for (size_t ordering = 0; ordering < orderings.count; ++ordering) {
      const uint32_t multiplier = orderings.multipliers[ordering];
      const uint32_t offset = orderings.offsets[ordering];
      uint32_t lowest = least[ordering];
      for (size_t at = 0; at < count; ++at) {
        lowest = std::min(lowest, low_halves[at] * multiplier + offset);
      }
      least[ordering] = lowest;
    }
  }
}

#ifdef __x86_64__
__attribute__((target("avx2"))) void LowerWithAvx2(const uint64_t* shingles, size_t size,
                                                   const Orderings& orderings, uint32_t* least) {
  Lower(shingles, size, orderings, least);
}
#endif

}  // namespace

void HashWords(const uint32_t* code_points, const uint8_t* flags, size_t size,
               std::vector<uint64_t>& hashes) {
  size_t at = 0;
  const auto continues_word = [&] {
    if (at == size || !(flags[at] & kLetter)) return false;
    return (flags[at] & kMark) || !((flags[at] | flags[at - 1]) & kUnspaced);
  };
  while (at < size) {
    if (!(flags[at] & kLetter)) {
      ++at;
      continue;
    }
    uint64_t hash = 0;
    uint64_t power = 1;
    do {
      for (int copies = flags[at] & kWide ? 2 : 1; copies > 0; --copies) {
        hash += code_points[at] * power;
        power *= kLetterBase;
      }
      ++at;
    } while (continues_word());
    hashes.push_back(hash);
  }
}

void MinHash(const uint64_t* shingles, size_t size, const Orderings& orderings, uint32_t* least) {
#ifdef __x86_64__
  if (uses_avx2) return LowerWithAvx2(shingles, size, orderings, least);
#endif
  Lower(shingles, size, orderings, least);
}

}  // namespace prep
