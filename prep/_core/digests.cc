#include "digests.h"

#include <algorithm>
#include <stdexcept>

#ifdef __x86_64__
#include <cpuid.h>
#include <immintrin.h>

namespace prep {
namespace {

constexpr size_t kBlockBytes = 64;
constexpr size_t kSizeBytes = 8;  // A message ends with its size in bits.
constexpr char kEndMark = '\x80';

// From FIPS 180-4. The instructions keep the words a to h in this order, the lowest first.
constexpr uint32_t kFirstFeba[4] = {0x9b05688c, 0x510e527f, 0xbb67ae85, 0x6a09e667};
constexpr uint32_t kFirstHgdc[4] = {0x5be0cd19, 0x1f83d9ab, 0xa54ff53a, 0x3c6ef372};
constexpr uint32_t kRoundConstants[64] = {
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2};

__m128i Load(const void* bytes) { return _mm_loadu_si128(static_cast<const __m128i*>(bytes)); }

struct State {
  __m128i abef = Load(kFirstFeba);
  __m128i cdgh = Load(kFirstHgdc);
};

// Each step makes the next four words of the schedule, and does their four rounds.
__attribute__((target("sha,ssse3"))) void AddBlock(const char* block, State& state) {
  const __m128i big_endian = _mm_set_epi8(12, 13, 14, 15, 8, 9, 10, 11, 4, 5, 6, 7, 0, 1, 2, 3);
  State next = state;
  __m128i words[4];
#pragma GCC unroll 16
  for (size_t step = 0; step < 16; ++step) {
    __m128i& four = words[step % 4];
    if (step < 4) {
      four = _mm_shuffle_epi8(Load(block + sizeof four * step), big_endian);
    } else {
      const __m128i latest = words[(step + 3) % 4];
      const __m128i seven_back = _mm_alignr_epi8(latest, words[(step + 2) % 4], 4);
      const __m128i partial = _mm_sha256msg1_epu32(four, words[(step + 1) % 4]);
      four = _mm_sha256msg2_epu32(_mm_add_epi32(partial, seven_back), latest);
    }
    const __m128i sums = _mm_add_epi32(four, Load(kRoundConstants + 4 * step));
    next.cdgh = _mm_sha256rnds2_epu32(next.cdgh, next.abef, sums);
    next.abef = _mm_sha256rnds2_epu32(next.abef, next.cdgh, _mm_unpackhi_epi64(sums, sums));
  }
  state = {_mm_add_epi32(state.abef, next.abef), _mm_add_epi32(state.cdgh, next.cdgh)};
}

}  // namespace

bool HasSha256Instructions() {
  constexpr unsigned kExtendedFeatures = 7;
  unsigned a, b, c, d;
  return __get_cpuid_count(kExtendedFeatures, 0, &a, &b, &c, &d) && (b & bit_SHA);
}

std::array<uint8_t, 16> Digest(std::string_view prefix, std::string_view text) {
  const uint64_t bits = 8 * (prefix.size() + text.size());
  State state;
  std::array<char, 2 * kBlockBytes> last = {};
  size_t used = prefix.copy(last.data(), kBlockBytes - 1);
  if (used + text.size() >= kBlockBytes) {
    text.remove_prefix(text.copy(&last[used], kBlockBytes - used));
    AddBlock(last.data(), state);
    for (; text.size() >= kBlockBytes; text.remove_prefix(kBlockBytes))
      AddBlock(text.data(), state);
    last = {};
    used = 0;
  }
  used += text.copy(&last[used], text.size());
  last[used++] = kEndMark;
  const size_t end = used + kSizeBytes <= kBlockBytes ? kBlockBytes : 2 * kBlockBytes;
  for (size_t at = 0; at < kSizeBytes; ++at) last[end - 1 - at] = static_cast<char>(bits >> 8 * at);
  for (size_t start = 0; start < end; start += kBlockBytes) AddBlock(&last[start], state);

  // The words d, c, b and a, each with its lowest byte first, are the digest backwards.
  std::array<uint8_t, 16> digest;
  _mm_storeu_si128(reinterpret_cast<__m128i*>(digest.data()),
                   _mm_unpackhi_epi64(state.cdgh, state.abef));
  std::reverse(digest.begin(), digest.end());
  return digest;
}

}  // namespace prep
#else
bool prep::HasSha256Instructions() { return false; }

std::array<uint8_t, 16> prep::Digest(std::string_view, std::string_view) {
  throw std::logic_error("this processor has no instructions for SHA-256");
}
#endif
