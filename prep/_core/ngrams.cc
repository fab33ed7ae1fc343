// An n-gram is named by the place of its first occurrence. Two neighbouring n-grams make up an
// (n + 1)-gram, so the pair of their names identifies it, and it can repeat only if both of them
// do.
#include "ngrams.h"

#include <cstdint>
#include <numeric>

namespace prep {
namespace {

using Place = uint32_t;  // The number of a word.
using Places = std::vector<Place>;

constexpr Place kNone = UINT32_MAX;
constexpr uint64_t kScatter = 0x9E3779B97F4A7C15;

// The n-grams of one size that may repeat.
struct Ngrams {
  Places starts;  // In order.
  Places names;   // By start.
  Places counts;  // By name.

  // Names and counts them, and keeps only the starts of those that repeat. `keys` has an entry for
  // each start. Two n-grams are equal if their keys are, and `is_equal` agrees.
  template <typename IsEqual>
  void KeepRepeated(const std::vector<uint64_t>& keys, IsEqual is_equal) {
    int bits = 1;
    while ((size_t{1} << bits) < 4 * starts.size()) ++bits;
    Places table(size_t{1} << bits, kNone);
    for (const Place start : starts) {
      size_t slot = (keys[start] * kScatter) >> (64 - bits);
      while (table[slot] != kNone &&
             !(keys[table[slot]] == keys[start] && is_equal(table[slot], start))) {
        slot = (slot + 1) & (table.size() - 1);
      }
      names[start] = table[slot] = std::min(table[slot], start);
      counts[start] = 0;
      ++counts[names[start]];
    }
    size_t kept = 0;
    for (const Place start : starts) {
      starts[kept] = start;
      kept += counts[names[start]] > 1;
    }
    starts.resize(kept);
  }

  // Goes on to the n-grams of one more word, and writes their keys.
  void Lengthen(std::vector<uint64_t>& keys) {
    size_t kept = 0;
    for (size_t at = 0; at + 1 < starts.size(); ++at) {
      const Place start = starts[at];
      keys[start] = uint64_t{names[start]} << 32 | names[start + 1];
      starts[kept] = start;
      kept += starts[at + 1] == start + 1;
    }
    starts.resize(kept);
  }
};

// A short word of Latin-1 is its own key, with its size. Any other has a hash, with this bit set.
constexpr uint64_t kIsHash = uint64_t{1} << 63;

uint64_t KeyOf(Text word) {
  uint64_t packed = word.size();
  uint64_t hash = 0;
  char32_t all_bits = 0;
  for (const char32_t character : word) {
    packed = packed << 8 | character;
    hash = (hash + character + 1) * kScatter;
    all_bits |= character;
  }
  return word.size() < sizeof(packed) && all_bits <= UINT8_MAX ? packed : hash | kIsHash;
}

}  // namespace

std::vector<size_t> RepeatedCharacters(const std::vector<Text>& words, size_t max_top_n,
                                       size_t max_n) {
  const size_t size = words.size();
  Ngrams ngrams = {Places(size), Places(size), Places(size)};
  const auto& [starts, names, counts] = ngrams;
  std::iota(ngrams.starts.begin(), ngrams.starts.end(), 0);
  std::vector<uint64_t> keys(size);
  std::vector<size_t> ends(size + 1);  // The characters before each word.
  for (size_t at = 0; at < size; ++at) {
    keys[at] = KeyOf(words[at]);
    ends[at + 1] = ends[at] + words[at].size();
  }
  ngrams.KeepRepeated(keys, [&](Place first, Place second) {
    return !(keys[first] & kIsHash) || words[first] == words[second];
  });

  std::vector<size_t> characters;
  for (size_t n = 2; n <= max_n; ++n) {
    ngrams.Lengthen(keys);
    ngrams.KeepRepeated(keys, [](Place, Place) { return true; });
    if (starts.empty()) break;

    if (n <= max_top_n) {
      Place top = starts[0];
      for (const Place start : starts) top = counts[start] > counts[top] ? start : top;
      characters.push_back((ends[top + n] - ends[top] + n - 1) * counts[top]);
      continue;
    }
    std::vector<bool> is_seen(size);
    size_t total = 0, next_start = 0;
    for (const Place start : starts) {
      if (start < next_start) continue;
      if (is_seen[names[start]]) {
        total += ends[start + n] - ends[start];
        next_start = start + n;
      }
      is_seen[names[start]] = true;
    }
    characters.push_back(total);
  }
  return characters;
}

}  // namespace prep
