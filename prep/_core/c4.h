// C4's rules for lines. The twin is `clean` in prep/steps/quality/c4.py, which states them.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "characters.h"
#include "phrases.h"

namespace prep {

using Bounds = std::pair<double, double>;  // The lowest and the highest value that pass.

struct LineRules {
  bool needs_full_stop;
  Bounds word_count, longest_word;
};

struct CleanedPage {
  std::u32string lines;  // Those that are kept, each with a newline after it.
  size_t sentences, lorem_ipsum_lines, curly_bracket_lines;
  bool has_curly_bracket_first;
};

// `phrases` are that of filler, that of scripts, and then those of notices.
CleanedPage CleanPage(const Characters& characters, Text text, bool is_english,
                      const LineRules& rules, const Phrases& phrases);

}  // namespace prep
