#pragma once

#include <array>
#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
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

  // The ids of one text, and how many of its bytes became unknown.
  std::pair<std::vector<int32_t>, size_t> Measure(std::string_view text);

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
    std::array<int32_t, kEntryIds> ids = {};
    // Of the first ids, or 0. Most words have no more.
    std::array<float, kEntryScores> scores = {};
  };

  struct Word {
    std::string_view text;
    Key key;
    Entry* entry;  // Where it is kept, if at all.
  };

  void AppendPieces(std::string_view text, std::vector<int32_t>& out);
  void MergeUnknown(std::vector<int32_t>& ids, size_t first) const;
  Word Locate(std::string_view text);
  const Path& Search(const Word& word, float score);
  const Path& SearchLong(std::string_view word, float score);

  Normaliser normaliser_;
  Viterbi viterbi_;
  std::vector<Entry, HugePages<Entry>> table_;

  std::unordered_map<std::string, Path> long_words_;  // Those too long for a key.

  std::mutex turn_;
  std::string normalised_;
  std::vector<int32_t> block_ids_;
};

}  // namespace prep
