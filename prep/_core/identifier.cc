// A score must equal the library's in every bit. So each sum has the library's order, and each step
// its choice of float or double. The time is saved in finding the rows, and in having them
// unpacked.
#include "identifier.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>

#include "bytes.h"

namespace prep {
namespace {

constexpr std::string_view kEndOfLine = "</s>";
constexpr std::string_view kLabelPrefix = "__label__";
constexpr uint32_t kFnvStart = 2166136261;
constexpr uint32_t kFnvPrime = 16777619;
constexpr size_t kMaxN = 8;

bool IsSpace(char byte) { return byte == ' ' || byte == '\0' || (byte >= '\t' && byte <= '\r'); }

// One step of FNV-1a. fastText takes the byte as signed.
uint32_t Hashed(uint32_t hash, char byte) {
  return (hash ^ static_cast<uint32_t>(static_cast<int8_t>(byte))) * kFnvPrime;
}

float Log(float probability) { return static_cast<float>(std::log(probability + 1e-5)); }

bool IsLikelier(const std::pair<size_t, float>& first, const std::pair<size_t, float>& second) {
  return first.second > second.second;
}

}  // namespace

Identifier::Identifier(Tables tables) : tables_(std::move(tables)) {
  const auto& [words, rows_by_bucket, min_n, max_n, input, children, output] = tables_;
  const size_t rows = input.size() / kDimensions;
  bool fits = !words.empty() && words[0] == kEndOfLine && words.size() <= rows &&
              rows <= UINT16_MAX && !rows_by_bucket.empty() &&
              rows_by_bucket.size() <= UINT32_MAX &&
              *std::max_element(rows_by_bucket.begin(), rows_by_bucket.end()) < rows && min_n > 1 &&
              min_n <= max_n && max_n <= kMaxN && output.size() >= children.size() * kDimensions;
  for (size_t inner = 0; inner < children.size(); ++inner) {
    const size_t node = children.size() + 1 + inner;
    fits = fits && children[inner].first < node && children[inner].second < node;
  }
  if (!fits) throw std::invalid_argument("these are not the tables of a language identifier");
  for (size_t row = 1; row < words.size(); ++row) {
    rows_by_slot_[SlotOf(words[row])] = static_cast<uint16_t>(row);
  }
}

// The slot that has a word's row, or else the empty one where that would be.
size_t Identifier::SlotOf(std::string_view word) const {
  auto slot = static_cast<uint16_t>(std::accumulate(word.begin(), word.end(), kFnvStart, Hashed));
  while (rows_by_slot_[slot] != 0 && tables_.words[rows_by_slot_[slot]] != word) ++slot;
  return slot;
}

// Returns how many it wrote. `word` is between its brackets, as in "<the>".
size_t Identifier::WriteNgramRows(std::string_view word, uint16_t* rows) const {
  const auto buckets = static_cast<uint32_t>(tables_.rows_by_bucket.size());
  size_t count = 0;
  for (size_t start = 0; start < word.size(); ++start) {
    if (IsContinuation(Byte(word[start]))) continue;
    uint32_t hash = kFnvStart;
    for (size_t end = start, n = 1; end < word.size() && n <= tables_.max_n; ++n) {
      do {
        hash = Hashed(hash, word[end++]);
      } while (end < word.size() && IsContinuation(Byte(word[end])));
      if (n >= tables_.min_n) rows[count++] = tables_.rows_by_bucket[hash % buckets];
    }
  }
  return count;
}

// The rows whose mean stands for a text. The last is row 0, which is that of the line's end.
std::vector<uint16_t> Identifier::Rows(std::string_view text) const {
  // A word of b bytes has under `max_n` rows for each of them, for its two brackets and for itself.
  std::vector<uint16_t> rows(tables_.max_n * (2 * text.size() + 2) + 1);
  size_t count = 0;
  std::string bracketed;
  for (size_t start = 0, end = 0; start < text.size(); start = ++end) {
    while (end < text.size() && !IsSpace(text[end])) ++end;
    const std::string_view word = text.substr(start, end - start);
    if (word == kEndOfLine) break;
    if (word.empty() || StartsWith(word, kLabelPrefix)) continue;
    rows[count++] = rows_by_slot_[SlotOf(word)];
    bracketed.assign(1, '<').append(word).push_back('>');
    count += WriteNgramRows(bracketed, rows.data() + count);
  }
  // Whether a word or an n-gram has a row cannot be foreseen, so those with none go without a
  // branch.
  size_t kept = 0;
  for (size_t at = 0; at < count; ++at) {
    const uint16_t row = rows[at];
    rows[kept] = row;
    kept += row != 0;
  }
  rows[kept] = 0;
  rows.resize(kept + 1);
  return rows;
}

// Adds the leaves under a node to the heap. The scores here are logarithms.
void Identifier::Descend(size_t node, float score, float min_score, const float* mean,
                         Scores& heap) const {
  if (score < min_score) return;
  const size_t labels = tables_.children.size() + 1;
  if (node < labels) {
    heap.emplace_back(node, score);
    std::push_heap(heap.begin(), heap.end(), IsLikelier);
    return;
  }
  const float* weights = &tables_.output[(node - labels) * kDimensions];
  float product = 0;
  for (size_t at = 0; at < kDimensions; ++at) product += weights[at] * mean[at];
  const auto rightwards = static_cast<float>(1.0 / (1 + std::exp(-product)));
  const auto [left, right] = tables_.children[node - labels];
  Descend(left, score + Log(static_cast<float>(1.0 - rightwards)), min_score, mean, heap);
  Descend(right, score + Log(rightwards), min_score, mean, heap);
}

Identifier::Scores Identifier::Predict(std::string_view text, float min_score) const {
  const std::vector<uint16_t> rows = Rows(text);
  float mean[kDimensions] = {};
  for (const uint16_t row : rows) {
    const float* vector = &tables_.input[row * kDimensions];
    for (size_t at = 0; at < kDimensions; ++at) mean[at] += vector[at];
  }
  for (float& value : mean) value *= static_cast<float>(1.0 / static_cast<double>(rows.size()));

  Scores scores;
  Descend(2 * tables_.children.size(), 0, Log(min_score), mean, scores);
  std::sort_heap(scores.begin(), scores.end(), IsLikelier);
  for (auto& label : scores) label.second = std::exp(label.second);
  return scores;
}

}  // namespace prep
