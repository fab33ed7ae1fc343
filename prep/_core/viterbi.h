#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "bytes.h"
#include "model.h"
#include "search.h"
#include "trie.h"

namespace prep {

// SentencePiece's search for the pieces with the highest sum of scores, a word at a time.
//
// The library adds scores along the whole text, in float32. So where two paths nearly tie, rounding
// picks the winner, and that depends on all that came before. This search carries the same running
// score from word to word, and so rounds just as the library does.
class Viterbi : public Search {
 public:
  explicit Viterbi(const Model& model);

  void MarkWords(std::string_view text, uint8_t* starts) override {
    joints_.MarkWords(text, starts);
  }

  // An unknown character is its bytes, if the model has byte fallback, and else one unknown id.
  const Path& Find(std::string_view word, float start_score) override;

 private:
  // The last step of the best path that ends at one byte.
  struct Step {
    int32_t id = kNoId;
    uint32_t size = 0;
    float score = -kInfinity;
    float rival_score = -kInfinity;  // That of the second best.
  };

  void ScoreUnknownPieces(const Model& model);
  void Offer(size_t end, size_t size, int32_t id, float score);
  float TraceBack(std::string_view word);
  float Limit(size_t word_size, float start_score, float margin) const;

  Trie pieces_;
  Joints joints_;
  int32_t unknown_id_;
  std::vector<int32_t> byte_ids_;  // Empty without byte fallback.
  float unknown_score_ = 0;
  float largest_score_ = 0;  // In size.
  bool has_only_zero_scores_ = true;

  std::vector<Step> steps_;
};

}  // namespace prep
