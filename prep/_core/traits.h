// The bits of prep/tokenizers/traits.py that the core reads.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string_view>

#include "bytes.h"

namespace prep {

constexpr uint8_t kStartsWord = 1;
constexpr uint8_t kReserved = 16;
constexpr uint8_t kSpecial = 32;
constexpr size_t kTraitCombinations = 2 * kSpecial;

inline uint8_t TraitsOf(int32_t id, std::string_view traits_by_id) {
  const auto index = static_cast<uint32_t>(id);
  if (index >= traits_by_id.size()) throw std::out_of_range("an id is not in the vocabulary");
  return Byte(traits_by_id[index]);
}

}  // namespace prep
