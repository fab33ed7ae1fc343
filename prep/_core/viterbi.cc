#include "viterbi.h"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <utility>

#include "normaliser.h"
#include "unsupported.h"

namespace prep {
namespace {

static_assert(FLT_EVAL_METHOD == 0, "Sums must be rounded to float32, as SentencePiece's are.");

// As in SentencePiece.
constexpr float kUnknownPenalty = 10;
constexpr double kUserDefinedScorePerByte = 0.1;
constexpr float kResetScore = 100000;  // A running score past this size is set back to zero.

float ScoreOf(const Piece& piece) {
  if (piece.type != PieceType::kUserDefined) return piece.score;
  return static_cast<float>(kUserDefinedScorePerByte * static_cast<double>(piece.text.size() - 1));
}

}  // namespace

Viterbi::Viterbi(const Model& model) : unknown_id_(model.unknown_id), byte_ids_(model.byte_ids) {
  scores_.resize(model.pieces.size());
  std::vector<Trie::Key> keys;
  for (size_t id = 0; id < model.pieces.size(); ++id) {
    const Piece& piece = model.pieces[id];
    if (piece.type != PieceType::kNormal && piece.type != PieceType::kUserDefined) continue;
    if (piece.type == PieceType::kNormal && piece.score != 0) has_only_zero_scores_ = false;
    // The library's normalised text has no plain space, so such a piece never matches there.
    if (piece.text.find(' ') != std::string_view::npos) continue;
    scores_[id] = ScoreOf(piece);
    std::string text = WithPlainSpaces(piece.text);
    joints_.AddPiece(text);
    keys.push_back({std::move(text), static_cast<int32_t>(id), scores_[id]});
  }
  pieces_ = Trie(std::move(keys));

  ScoreUnknownPieces(model);
  for (float score : scores_) largest_score_ = std::max(largest_score_, std::fabs(score));
  Require(largest_score_ < kResetScore, "a score is so large that a sum could overflow");
}

void Viterbi::ScoreUnknownPieces(const Model& model) {
  float lowest_score = kInfinity;
  for (const Piece& piece : model.pieces) {
    if (piece.type == PieceType::kNormal) lowest_score = std::min(lowest_score, piece.score);
  }
  Require(lowest_score < kInfinity, "it has no ordinary piece");
  unknown_score_ = lowest_score - kUnknownPenalty;

  scores_[static_cast<size_t>(unknown_id_)] = unknown_score_;
  for (size_t byte = 0; byte < byte_ids_.size(); ++byte) {
    const bool starts_character = !IsContinuation(static_cast<uint8_t>(byte));
    scores_[static_cast<size_t>(byte_ids_[byte])] = starts_character ? unknown_score_ : 0;
  }
}

// Of equal scores the first wins, as in the library. Nothing predicts which, so it has no branch.
inline void Viterbi::Offer(size_t end, size_t size, int32_t id, float score) {
  Step& step = steps_[end];
  const int32_t wins = -int32_t{score > step.score};  // All bits, or none.
  step.id ^= (step.id ^ id) & wins;
  step.size ^= (step.size ^ static_cast<uint32_t>(size)) & static_cast<uint32_t>(wins);
  step.rival_score = std::max(step.rival_score, std::min(step.score, score));
  step.score = std::max(step.score, score);
}

const Path& Viterbi::Find(std::string_view word, float start_score) {
  steps_.assign(word.size() + 1, Step());
  steps_[0].score = start_score;
  size_t furthest = 0;
  bool met_a_score = false;
  for (size_t start = 0; start < word.size();) {
    if (const float offset = steps_[start].score; std::fabs(offset) > kResetScore) {
      for (size_t end = start; end <= furthest; ++end) steps_[end].score -= offset;
      steps_[start].score = 0;
    }
    const float before = steps_[start].score;
    const size_t character = CharacterSize(Byte(word[start]));
    bool is_known = false;
    pieces_.ForEachPrefix(word.substr(start), [&](size_t size, int32_t id, float score) {
      Offer(start + size, size, id, score + before);
      furthest = std::max(furthest, start + size);
      is_known |= size == character;
      met_a_score |= score != 0;
    });
    if (!is_known) Offer(start + character, character, unknown_id_, unknown_score_ + before);
    start += character;
  }

  path_.end_score = steps_[word.size()].score;
  const float margin = TraceBack(word);
  // Where no piece has a score, as in BigBird's gpt2.model, paths tie all the time. But a path's
  // sum then follows from its number of unknown characters alone, so they tie from any start.
  const bool is_always_alike = has_only_zero_scores_ && !met_a_score;
  path_.limit = Limit(word.size(), start_score, is_always_alike ? kInfinity : margin);
  return path_;
}

// Fills in the path's ids. Returns the least margin by which one of its steps beat a rival.
float Viterbi::TraceBack(std::string_view word) {
  path_.ids.clear();
  float margin = kInfinity;
  for (size_t end = word.size(); end > 0; end -= steps_[end].size) {
    const Step& step = steps_[end];
    margin = std::min(margin, step.score - step.rival_score);
    if (step.id != unknown_id_ || byte_ids_.empty()) {
      path_.ids.push_back(step.id);
      continue;
    }
    std::string_view character = word.substr(end - step.size, step.size);
    if (character == " ") character = kSpaceMark;
    for (size_t at = character.size(); at > 0; --at) {
      path_.ids.push_back(byte_ids_[Byte(character[at - 1])]);
    }
  }
  std::reverse(path_.ids.begin(), path_.ids.end());
  return margin;
}

// A path through n bytes makes at most n additions, and moves the score by at most `swing`. Each
// addition errs by at most half of FLT_EPSILON times the size of the sum. So the difference of two
// paths errs by at most n * FLT_EPSILON * (|start| + swing): once in this search, and once more in
// a later one. The winner stays while the two errors are below the margin, which is halved to be
// safe. Neither search may come near a reset.
float Viterbi::Limit(size_t word_size, float start_score, float margin) const {
  const auto additions = static_cast<float>(word_size);
  const float swing = additions * largest_score_;
  const float clear_of_reset = kResetScore - 2 * swing - 1;
  if (!(std::fabs(start_score) < clear_of_reset)) return 0;
  const float both_sizes = margin / 2 / (additions * FLT_EPSILON);
  return std::min(both_sizes - std::fabs(start_score) - 2 * swing, clear_of_reset);
}

}  // namespace prep
