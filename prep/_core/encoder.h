#pragma once

#include <array>
#include <cstdint>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "huge_pages.h"
#include "model.h"
#include "normaliser.h"
#include "viterbi.h"

namespace prep {

// Text i has the ids from offsets[i] up to offsets[i + 1].
struct Encoded {
  std::vector<int32_t> ids;
  std::vector<size_t> offsets = {0};
  // Of all the texts. Absent if the model's rules could have changed their number.
  std::optional<size_t> unknown_bytes;
};

// Gives exactly SentencePiece's ids for a Unigram model.
//
// It cuts a text into words wherever no piece can span the cut, and keeps the ids of recent words
// in a table of fixed size. A word is searched again if it is not there, or if the running score
// has grown so large that rounding could change its path. So the table never shows in the ids.
class Encoder {
 public:
  explicit Encoder(const Model& model);

  // Each text is valid UTF-8. Calls from several threads take turns.
  Encoded Encode(const std::vector<std::string_view>& texts);

 private:
  static constexpr size_t kKeyBytes = 24;
  static constexpr size_t kEntryIds = 6;
  static constexpr size_t kEntryScores = 2;

  using Key = std::array<uint64_t, kKeyBytes / sizeof(uint64_t)>;  // A word, and then zeros.

  struct alignas(64) Entry {
    Key key = {};
    float limit = 0;
    uint8_t word_size = 0;
    uint8_t id_count = 0;
    uint8_t unknown_bytes = 0;
    std::array<int32_t, kEntryIds> ids = {};
    std::array<float, kEntryScores> scores =
        {};  // Of the first ids, or 0. Most words have no more.
  };

  struct Word {
    std::string_view text;
    Key key;
    Entry* entry;  // Where it is kept, if at all.
  };

  size_t EncodeText(std::string_view text, std::vector<int32_t>& out);
  Word Locate(std::string_view text);
  const Path& Search(const Word& word, float score);

  Normaliser normaliser_;
  Viterbi viterbi_;
  std::vector<Entry, HugePages<Entry>> table_;

  std::mutex turn_;
  std::string normalised_;
  std::vector<int32_t> block_ids_;
};

}  // namespace prep
