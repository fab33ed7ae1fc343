#include "cuts.h"

#include <stdexcept>

#include "traits.h"

namespace prep {
namespace {

// The last of the best cuts from `last` back.
size_t BestCut(const int32_t* ids, size_t last, const CutRule& rule) {
  size_t best_place = last;
  char best_quality = 0;
  for (size_t place = last; place + rule.reach >= last; --place) {
    const size_t before = TraitsOf(ids[place - 1], rule.traits_by_id) % kTraitCombinations;
    const size_t after = TraitsOf(ids[place], rule.traits_by_id) % kTraitCombinations;
    const char quality = rule.quality[before * kTraitCombinations + after];
    if (quality > best_quality) {
      best_quality = quality;
      best_place = place;
    }
  }
  return best_place;
}

}  // namespace

std::vector<size_t> RowEnds(const int32_t* ids, size_t size, const CutRule& rule) {
  if (rule.reach >= rule.capacity ||
      rule.quality.size() != kTraitCombinations * kTraitCombinations) {
    throw std::invalid_argument("no row can be cut by this rule");
  }
  std::vector<size_t> ends;
  for (size_t start = 0; size - start > rule.capacity;) {
    const size_t end = BestCut(ids, start + rule.capacity, rule);
    ends.push_back(end);
    start = ids[end] == rule.separator ? end + 1 : end;
  }
  return ends;
}

}  // namespace prep
