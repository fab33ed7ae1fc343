// The runs of words that a document repeats.
#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

namespace prep {

struct Word {
  std::string_view bytes;
  size_t characters;
};

// The twin of `repeated_characters` in prep/steps/quality/ngrams.py, which states the rule.
std::vector<size_t> RepeatedCharacters(const std::vector<Word>& words, size_t max_top_n,
                                       size_t max_n);

}  // namespace prep
