#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "bpe.h"
#include "search.h"

namespace prep {

// Byte-level BPE on the words of GPT-2's pattern, as RoBERTa has it.
class ByteBpe : public Search {
 public:
  // What a character is to the pattern. A kDigit is split off alone before that is applied.
  enum Kind : uint8_t {
    kNotAsked = 0,
    kLetter = 1,
    kNumber = 2,
    kOther = 4,
    kSpace = 8,
    kDigit = 16
  };

  // `byte_ids` has kNoId for a byte with no token, which is left out. `joints` has the last byte of
  // each merge's left side and the first of its right. `kind_of` is asked once for each code point
  // beyond ASCII, so that its tables are the library's.
  ByteBpe(std::vector<int32_t> byte_ids, const std::vector<Merges::Merge>& merges,
          const std::vector<std::string>& joints, bool splits_digits,
          std::function<int(uint32_t)> kind_of);

  void MarkWords(std::string_view text, uint8_t* starts) override;
  const Path& Find(std::string_view word, float start_score) override;

 private:
  uint8_t KindOf(std::string_view character);
  void Classify(std::string_view text);
  void ClassifyBeyondAscii(std::string_view text);

  std::vector<int32_t> byte_ids_;
  Merges merges_;
  Joints joints_;
  uint8_t kind_of_digits_;
  std::function<int(uint32_t)> kind_of_;
  std::vector<uint8_t> kinds_by_code_point_;

  std::vector<uint8_t> kinds_;  // For each byte of a text, and for its end.
};

}  // namespace prep
