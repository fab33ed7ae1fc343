// The twin of `row_ends` in prep/rows/cuts.py, which states the rule.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace prep {

struct CutRule {
  size_t capacity;
  size_t reach;
  int32_t separator;
  std::string_view traits_by_id;
  std::string_view quality;  // [traits before the cut, traits after it]
};

std::vector<size_t> RowEnds(const int32_t* ids, size_t size, const CutRule& rule);

}  // namespace prep
