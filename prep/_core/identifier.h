// fastText's prediction, for a model of the kind of lid.176.ftz. Its twin is that library.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace prep {

// A text is the mean of the vectors of its known words and of its words' n-grams of characters.
// The labels are the leaves of a binary tree. Each inner node has a vector, whose product with the
// text's gives the probability of going right.
class Identifier {
 public:
  static constexpr size_t kDimensions = 16;

  // prep/steps/classifiers/identifier.py makes these tables from the model's file.
  struct Tables {
    std::vector<std::string> words;        // Word i has row i of `input`.
    std::vector<uint16_t> rows_by_bucket;  // The row for each hash of an n-gram, or 0 for none.
    size_t min_n, max_n;                   // The characters in an n-gram.
    std::vector<float> input;
    // Nodes count from the leaves, and the root is last. These have an entry for each inner node.
    std::vector<std::pair<size_t, size_t>> children;
    std::vector<float> output;
  };
  using Scores = std::vector<std::pair<size_t, float>>;  // Each label's number and probability.

  // Throws `std::invalid_argument` if the tables do not fit each other.
  explicit Identifier(Tables tables);

  // The labels that reach `min_score`, the likeliest first. A newline counts as a space.
  Scores Predict(std::string_view text, float min_score) const;

 private:
  size_t SlotOf(std::string_view word) const;
  std::vector<uint16_t> Rows(std::string_view text) const;
  size_t WriteNgramRows(std::string_view word, uint16_t* rows) const;
  void Descend(size_t node, float score, float min_score, const float* mean, Scores& heap) const;

  Tables tables_;
  // A hash table of the rows of words. It has more slots than there can be rows, and 0 is empty.
  std::vector<uint16_t> rows_by_slot_ = std::vector<uint16_t>(size_t{UINT16_MAX} + 1);
};

}  // namespace prep
