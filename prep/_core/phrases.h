// Looks for a few phrases of ASCII in a text, in any letter case.
#pragma once

#include <array>
#include <stdexcept>
#include <string>
#include <vector>

#include "characters.h"

namespace prep {

// Each answer has bit i set for phrase i. The phrases are given in lower case.
class Phrases {
 public:
  explicit Phrases(std::vector<std::string> phrases) : phrases_(std::move(phrases)) {
    if (phrases_.size() > kMaxPhrases) throw std::invalid_argument("there are too many phrases");
    for (size_t number = 0; number < phrases_.size(); ++number) {
      const std::string& phrase = phrases_[number];
      uint32_t tail = 0;
      for (const char byte : phrase) tail = tail << 8 | static_cast<uint8_t>(byte);
      by_tail_[Slot(tail)] |= 1u << number;
    }
  }

  // The phrase that is all of this word, which is not empty.
  uint32_t Matching(const Characters& characters, Text word) const {
    uint32_t tail = 0;
    for (size_t back = kTailSize; back > 0; --back) {
      // A branch on the word's size would often be mispredicted.
      const bool is_inside = back <= word.size();
      const uint32_t lower = characters.Lower(word[is_inside ? word.size() - back : 0]);
      tail = tail << 8 | lower * is_inside;
    }
    return Ending(characters, word, by_tail_[Slot(tail)], word.size());
  }

  // The phrases that occur anywhere in the text. None may be shorter than a tail.
  uint32_t Within(const Characters& characters, Text text) const {
    uint32_t found = 0;
    uint32_t tail = 0;
    for (size_t at = 0; at < text.size(); ++at) {
      tail = tail << 8 | characters.Lower(text[at]);
      if (const uint32_t candidates = by_tail_[Slot(tail)]) {
        found |= Ending(characters, text.substr(0, at + 1), candidates, 0);
      }
    }
    return found;
  }

 private:
  static constexpr size_t kMaxPhrases = 32;
  static constexpr size_t kTailSize = 4;
  static constexpr int kSlotBits = 10;

  // A tail is the last four characters. Its slot rules out nearly every place in a text.
  static size_t Slot(uint32_t tail) { return tail * 0x9E3779B1u >> (32 - kSlotBits); }

  // Those of the candidates that the text ends with, and that have at least `min_size` characters.
  uint32_t Ending(const Characters& characters, Text text, uint32_t candidates,
                  size_t min_size) const {
    const auto is_same = [&](char byte, char32_t character) {
      return static_cast<uint8_t>(byte) == characters.Lower(character);
    };
    uint32_t found = 0;
    for (; candidates != 0; candidates &= candidates - 1) {
      const auto number = static_cast<size_t>(__builtin_ctz(candidates));
      const std::string& phrase = phrases_[number];
      if (min_size <= phrase.size() && phrase.size() <= text.size() &&
          std::equal(phrase.rbegin(), phrase.rend(), text.rbegin(), is_same)) {
        found |= 1u << number;
      }
    }
    return found;
  }

  std::vector<std::string> phrases_;
  std::array<uint32_t, size_t{1} << kSlotBits> by_tail_ = {};
};

}  // namespace prep
