#pragma once

#include <cstdint>
#include <limits>
#include <string_view>
#include <vector>

#include "bytes.h"
#include "model.h"
#include "trie.h"

namespace prep {

// The pieces of one word.
struct Path {
  // An unknown character is its bytes, if the model has byte fallback, and else one unknown id.
  std::vector<int32_t> ids;
  float end_score = 0;
  // A search of the same word gives the same ids from any score that is smaller than this in size.
  float limit = 0;
};

// SentencePiece's search for the pieces with the highest sum of scores, a word at a time.
//
// The library adds scores along the whole text, in float32. So where two paths nearly tie, rounding
// picks the winner, and that depends on all that came before. This search carries the same running
// score from word to word, and so rounds just as the library does.
class Viterbi {
 public:
  explicit Viterbi(const Model& model);

  // The pairs of bytes that a piece or a character can span. Between any other pair every path is
  // cut. A word is what lies between two such cuts; it need not start with a space.
  const BytePairs& joined() const { return joined_; }

  // What a path adds to the running score for this id.
  float score(int32_t id) const { return scores_[static_cast<size_t>(id)]; }

  // The bytes of a piece that is not unknown, in normalised text.
  size_t size(int32_t id) const { return sizes_[static_cast<size_t>(id)]; }

  int32_t unknown_id() const { return unknown_id_; }

  // `word` is normalised, and whole characters. The path is valid until the next search.
  const Path& Search(std::string_view word, float start_score);

 private:
  static constexpr int32_t kNoId = -1;
  static constexpr float kInfinity = std::numeric_limits<float>::infinity();

  // The last step of the best path that ends at one byte.
  struct Step {
    int32_t id = kNoId;
    uint32_t size = 0;
    float score = -kInfinity;
    float rival_score = -kInfinity;  // That of the second best.
  };

  void ReadSpecialPieces(const Model& model);
  void Offer(size_t end, size_t size, int32_t id, float score);
  float TraceBack(std::string_view word);
  float Limit(size_t word_size, float start_score, float margin) const;

  Trie pieces_;
  BytePairs joined_;
  std::vector<float> scores_;
  std::vector<size_t> sizes_;
  int32_t unknown_id_ = kNoId;
  std::vector<int32_t> byte_ids_;  // Empty without byte fallback.
  float largest_score_ = 0;        // In size.
  bool has_only_zero_scores_ = true;

  std::vector<Step> steps_;
  Path path_;
};

}  // namespace prep
