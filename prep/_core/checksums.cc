#include "checksums.h"

#include "unsupported.h"

#ifdef __x86_64__
#include <nmmintrin.h>

#include <algorithm>
#include <array>
#include <cstring>

namespace prep {
namespace {

constexpr size_t kWordBytes = sizeof(uint64_t);
// The instruction takes three cycles, but can start in every one. So three strings go side by side.
constexpr size_t kLanes = 3;

uint64_t WordAt(std::string_view bytes, size_t at) {
  uint64_t word;
  std::memcpy(&word, bytes.data() + at, kWordBytes);
  return word;
}

// Goes on from the first `at` bytes, which have led to `state`.
[[gnu::target("sse4.2")]] uint32_t Finish(std::string_view bytes, size_t at, uint64_t state) {
  for (; at + kWordBytes <= bytes.size(); at += kWordBytes) {
    state = _mm_crc32_u64(state, WordAt(bytes, at));
  }
  auto crc = static_cast<uint32_t>(state);
  for (; at < bytes.size(); ++at) crc = _mm_crc32_u8(crc, static_cast<uint8_t>(bytes[at]));
  return ~crc;
}

[[gnu::target("sse4.2")]] void ChecksumLanes(const std::string_view* strings, uint32_t* out) {
  std::array<uint64_t, kLanes> states = {UINT32_MAX, UINT32_MAX, UINT32_MAX};
  const size_t shortest = std::min({strings[0].size(), strings[1].size(), strings[2].size()});
  size_t at = 0;
  for (; at + kWordBytes <= shortest; at += kWordBytes) {
    for (size_t lane = 0; lane < kLanes; ++lane) {
      states[lane] = _mm_crc32_u64(states[lane], WordAt(strings[lane], at));
    }
  }
  for (size_t lane = 0; lane < kLanes; ++lane) out[lane] = Finish(strings[lane], at, states[lane]);
}

}  // namespace

std::vector<uint32_t> Checksums(const std::vector<std::string_view>& strings) {
  Require(__builtin_cpu_supports("sse4.2"), "this processor has no instruction for CRC32C");
  std::vector<uint32_t> checksums(strings.size());
  size_t row = 0;
  for (; row + kLanes <= strings.size(); row += kLanes)
    ChecksumLanes(&strings[row], &checksums[row]);
  for (; row < strings.size(); ++row) checksums[row] = Finish(strings[row], 0, UINT32_MAX);
  return checksums;
}

}  // namespace prep

#else

std::vector<uint32_t> prep::Checksums(const std::vector<std::string_view>&) {
  throw Unsupported("the core has CRC32C only for x86-64");
}

#endif
