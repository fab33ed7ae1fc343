// An n-gram is named by the place of its first occurrence, so the pair of that name and the next
// word's identifies an (n + 1)-gram. Only an n-gram that repeats can start a longer one that does.
#include "ngrams.h"

#include <cstdint>
#include <functional>
#include <limits>
#include <numeric>

namespace prep {
namespace {

using Places = std::vector<size_t>;

constexpr size_t kNone = std::numeric_limits<size_t>::max();
constexpr uint64_t kScatter = 0x9E3779B97F4A7C15;

// Calls `found(start, first)` for each start in order, with the first start that is equal to it.
template <typename Hash, typename Equal, typename Found>
void FindFirsts(const Places& starts, Hash hash, Equal equal, Found found) {
  int bits = 1;
  while ((size_t{1} << bits) < 2 * starts.size()) ++bits;
  Places table(size_t{1} << bits, kNone);
  for (const size_t start : starts) {
    size_t slot = (hash(start) * kScatter) >> (64 - bits);
    while (table[slot] != kNone && !equal(table[slot], start)) {
      slot = (slot + 1) & (table.size() - 1);
    }
    if (table[slot] == kNone) table[slot] = start;
    found(start, table[slot]);
  }
}

}  // namespace

std::vector<size_t> RepeatedCharacters(const std::vector<Word>& words, size_t max_top_n,
                                       size_t max_n) {
  const size_t size = words.size();
  Places starts(size), word_names(size), ends(size + 1);
  std::iota(starts.begin(), starts.end(), 0);
  for (const size_t place : starts) ends[place + 1] = ends[place] + words[place].characters;
  FindFirsts(
      starts, [&](size_t at) { return std::hash<std::string_view>()(words[at].bytes); },
      [&](size_t one, size_t other) { return words[one].bytes == words[other].bytes; },
      [&](size_t at, size_t first) { word_names[at] = first; });

  std::vector<size_t> characters;
  Places names = word_names, longer_names(size), counts(size);
  for (size_t n = 2; n <= max_n; ++n) {
    if (!starts.empty() && starts.back() + n > size) starts.pop_back();
    FindFirsts(
        starts, [&](size_t at) { return names[at] * kScatter + word_names[at + n - 1]; },
        [&](size_t one, size_t other) {
          return names[one] == names[other] && word_names[one + n - 1] == word_names[other + n - 1];
        },
        [&](size_t at, size_t first) {
          longer_names[at] = first;
          counts[first] = at == first ? 1 : counts[first] + 1;
        });
    names.swap(longer_names);
    Places repeated;
    for (const size_t start : starts) {
      if (counts[names[start]] > 1) repeated.push_back(start);
    }
    starts.swap(repeated);
    if (starts.empty()) break;

    if (n <= max_top_n) {
      size_t top = starts[0];
      for (const size_t start : starts) top = counts[names[start]] > counts[top] ? start : top;
      characters.push_back((ends[top + n] - ends[top] + n - 1) * counts[top]);
      continue;
    }
    std::vector<bool> is_seen(size);
    size_t total = 0, next_start = 0;
    for (const size_t start : starts) {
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
