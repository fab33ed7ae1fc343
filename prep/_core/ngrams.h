// The runs of words that a document repeats.
#pragma once

#include <cstddef>
#include <vector>

#include "characters.h"

namespace prep {

// The twin of `repeated_characters` in prep/steps/quality/ngrams.py, which states the rule.
// There must be under 2 ** 32 words.
std::vector<size_t> RepeatedCharacters(const std::vector<Text>& words, size_t max_top_n,
                                       size_t max_n);

}  // namespace prep
