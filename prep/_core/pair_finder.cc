#include "pair_finder.h"

#include "vectors.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace prep {

void PairFinder::Add(uint8_t first, uint8_t second) {
  pairs_.Add(first, second);
  if (first < 0x80 && second < 0x80 && !(first == ' ' && second == ' ')) {
    ascii_starts_[first & 0xF] |= static_cast<uint8_t>(1 << (first >> 4));
  }
}

void PairFinder::AddOpenings(std::string_view prefix) {
  for (size_t second = 0; second < kByteValues; ++second) {
    if (prefix.size() == 1 || Byte(prefix[1]) == second) {
      Add(Byte(prefix[0]), static_cast<uint8_t>(second));
    }
  }
}

#ifdef __x86_64__
// As `Find`, but it may stop short where no whole vector is left.
__attribute__((target("avx2"))) size_t PairFinder::FindWithAvx2(std::string_view text) const {
  const __m256i by_low_half = _mm256_broadcastsi128_si256(
      _mm_loadu_si128(reinterpret_cast<const __m128i*>(ascii_starts_.data())));
  const __m256i bit_of_high_half = _mm256_set1_epi64x(static_cast<int64_t>(0x8040201008040201));
  const __m256i half = _mm256_set1_epi8(0xF);
  const __m256i space = _mm256_set1_epi8(' ');
  size_t at = 0;
  for (; at + sizeof(__m256i) < text.size(); at += sizeof(__m256i)) {
    const __m256i first = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(&text[at]));
    const __m256i second = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(&text[at + 1]));
    const __m256i bit = _mm256_shuffle_epi8(bit_of_high_half, _mm256_srli_epi16(first, 4) & half);
    const __m256i is_start = _mm256_cmpeq_epi8(_mm256_shuffle_epi8(by_low_half, first) & bit, bit);
    const __m256i two_spaces = _mm256_cmpeq_epi8(first, space) & _mm256_cmpeq_epi8(second, space);
    // The mask takes each byte's top bit, which is also set in any byte that is not ASCII.
    auto suspects =
        static_cast<uint32_t>(_mm256_movemask_epi8(is_start | two_spaces | first | second));
    for (; suspects != 0; suspects &= suspects - 1) {
      const size_t place = at + static_cast<size_t>(__builtin_ctz(suspects));
      if (pairs_.Contains(&text[place])) return place;
    }
  }
  return at;
}
#endif

size_t PairFinder::Find(std::string_view text) const {
  size_t at = 0;
#ifdef __x86_64__
  if (uses_avx2) at = FindWithAvx2(text);
#endif
  while (at + 1 < text.size() && !pairs_.Contains(&text[at])) ++at;
  return at;
}

}  // namespace prep
