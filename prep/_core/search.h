// What each kind of model supplies to an encoder: where its words start, and their ids.
#pragma once

#include <cstdint>
#include <limits>
#include <string_view>
#include <vector>

#include "bytes.h"

namespace prep {

constexpr int32_t kNoId = -1;
constexpr float kInfinity = std::numeric_limits<float>::infinity();

// The pieces of one word. Only SentencePiece's Unigram model has a running score.
struct Path {
  std::vector<int32_t> ids;
  float end_score = 0;
  // A search of the same word gives the same ids from any score that is smaller than this in size.
  float limit = kInfinity;
};

class Search {
 public:
  virtual ~Search() = default;

  // Sets starts[i] to 1 if a word starts at byte i, and else to 0, for each byte but the first. A
  // word is whole characters whose ids do not depend on their neighbours. `text` is normalised and
  // not empty, and the byte after it can be read.
  virtual void MarkWords(std::string_view text, uint8_t* starts) = 0;

  // The path is valid until the next call.
  virtual const Path& Find(std::string_view word, float start_score) = 0;

  // What each id adds to the running score. Empty if there is none.
  const std::vector<float>& scores() const { return scores_; }

 protected:
  std::vector<float> scores_;
  Path path_;
};

// The pairs of bytes that a piece or a character can span. Between any other pair every path is
// cut, so a word can start there, with or without a space.
class Joints {
 public:
  Joints() {
    for (size_t pair = 0; pair < kByteValues * kByteValues; ++pair) {
      const auto second = static_cast<uint8_t>(pair % kByteValues);
      if (IsContinuation(second)) pairs_.Add(static_cast<uint8_t>(pair / kByteValues), second);
    }
  }

  void AddPiece(std::string_view piece) {
    for (size_t at = 1; at < piece.size(); ++at) pairs_.Add(Byte(piece[at - 1]), Byte(piece[at]));
  }

  // Of the two bytes at this address.
  bool Contains(const char* pair) const { return pairs_.Contains(pair); }

  // As `Search::MarkWords`.
  void MarkWords(std::string_view text, uint8_t* __restrict starts) const {
#pragma GCC unroll 4
    for (size_t at = 1; at < text.size(); ++at) starts[at] = !pairs_.Contains(&text[at - 1]);
  }

 private:
  BytePairs pairs_;
};

}  // namespace prep
