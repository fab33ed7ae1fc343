#include "json_unigram.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <utility>

#include "normaliser.h"
#include "unsupported.h"

namespace prep {
namespace {

constexpr double kUnknownPenalty = 10;  // As in the library.
constexpr int kMaxExactPowerOfTen = 22;
constexpr double kMaxScore = 1e9;
constexpr char kOddScore[] = "a score is spelt in an unusual way";

// Reads a JSON number as the library's parser does: its digits as an integer, which is rounded to
// float64 and then scaled. A quarter of XLM-R's scores come out one step off the nearest float64.
// That decides between paths such as '.. ...' and '... ..', which would otherwise tie.
double ReadScore(std::string_view number) {
  const bool is_negative = StartsWith(number, "-");
  number.remove_prefix(is_negative);
  int exponent = 0;
  if (const size_t mark = number.find_first_of("eE"); mark < number.size()) {
    const char* const first = number.data() + mark + 1 + StartsWith(number.substr(mark + 1), "+");
    const auto read = std::from_chars(first, number.data() + number.size(), exponent);
    Require(read.ec == std::errc() && std::abs(int64_t{exponent}) <= kMaxExactPowerOfTen,
            kOddScore);
    number = number.substr(0, mark);
  }
  uint64_t digits = 0;
  bool is_fraction = false;
  for (char digit : number) {
    if (digit == '.') {
      is_fraction = true;
      continue;
    }
    Require(IsBetween(Byte(digit), '0', '9') && digits < UINT64_MAX / 10, kOddScore);
    digits = digits * 10 + static_cast<uint64_t>(digit - '0');
    exponent -= is_fraction;
  }
  Require(std::abs(exponent) <= kMaxExactPowerOfTen, kOddScore);
  double scale = 1;
  for (int power = 0; power < std::abs(exponent); ++power) scale *= 10;
  const auto whole = static_cast<double>(digits);
  const double size = exponent < 0 ? whole / scale : whole * scale;
  Require(size < kMaxScore, kOddScore);
  return is_negative ? -size : size;
}

// The numbers in valid JSON, such as [["a", -1.5], ["b", -2]].
std::vector<double> ReadScores(std::string_view json) {
  std::vector<double> scores;
  for (size_t at = 0; at < json.size(); ++at) {
    if (json[at] == '"') {
      for (++at; at < json.size() && json[at] != '"'; ++at) at += json[at] == '\\';
    } else if (json[at] == '-' || IsBetween(Byte(json[at]), '0', '9')) {
      const std::string_view number = json.substr(at, json.find_first_of("], \t\r\n", at) - at);
      scores.push_back(ReadScore(number));
      at += number.size();
    }
  }
  return scores;
}

}  // namespace

JsonUnigram::JsonUnigram(std::vector<std::string> pieces, std::string_view vocab,
                         int32_t unknown_id, bool drops_spaces)
    : piece_scores_(ReadScores(vocab)), unknown_id_(unknown_id), drops_spaces_(drops_spaces) {
  Require(piece_scores_.size() == pieces.size(), "each piece needs one score");
  Require(static_cast<size_t>(unknown_id) < pieces.size(), "it has no unknown piece");
  std::vector<Trie::Key> keys;
  keys.reserve(pieces.size());
  for (size_t id = 0; id < pieces.size(); ++id) {
    Require(!pieces[id].empty(), "a piece is empty");
    if (pieces[id].find(' ') != std::string::npos) continue;  // Metaspace leaves no plain space.
    keys.push_back({WithPlainSpaces(pieces[id]), static_cast<int32_t>(id), 0});
  }
  pieces = std::vector<std::string>();  // The trie can use their memory.
  pieces_ = Trie(std::move(keys));
  const double lowest_score = *std::min_element(piece_scores_.begin(), piece_scores_.end());
  // Or else unknown characters could beat the piece that they spell, and the library would then
  // give that piece for them.
  Require(lowest_score <= 0, "every score is positive");
  unknown_score_ = lowest_score - kUnknownPenalty;
}

// A word has the spaces before it. If they are dropped it keeps only one, to come again more often.
void JsonUnigram::MarkWords(std::string_view text, uint8_t* __restrict starts) {
  const char* const bytes = text.data();
  const bool cuts_runs = drops_spaces_;
  for (size_t at = 1; at < text.size(); ++at) {
    starts[at] =
        (bytes[at] == ' ') & ((bytes[at - 1] != ' ') | (cuts_runs & (bytes[at + 1] != ' ')));
  }
}

const Path& JsonUnigram::Find(std::string_view word, float) {
  const size_t spaces = std::min(word.find_first_not_of(' '), word.size());
  word.remove_prefix(spaces);
  const bool is_marked = word.empty() || StartsWith(word, kSpaceMark);
  marked_.assign(!is_marked || (spaces > 0 && !drops_spaces_), ' ');
  AppendWithPlainSpaces(word, marked_);

  path_.ids.clear();
  for (std::string_view rest = marked_; !rest.empty();) {
    const std::string_view part = rest.substr(0, rest.find(' ', 1));
    AppendBestPath(part);
    rest.remove_prefix(part.size());
  }
  return path_;
}

void JsonUnigram::AppendBestPath(std::string_view word) {
  steps_.assign(word.size() + 1, {-HUGE_VAL, kNoId, 0});
  steps_[0].score = 0;
  for (size_t start = 0; start < word.size();) {
    const double before = steps_[start].score;
    // Of equal scores the first wins. Nothing predicts which, so it has no branch.
    const auto offer = [&](size_t size, int32_t id, double score) {
      Step& step = steps_[start + size];
      const int32_t wins = -int32_t{score + before > step.score};  // All bits, or none.
      step.id ^= (step.id ^ id) & wins;
      step.size ^= (step.size ^ static_cast<uint32_t>(size)) & static_cast<uint32_t>(wins);
      step.score = std::max(step.score, score + before);
    };
    const size_t character = CharacterAt(word, start).size();
    bool is_known = false;
    pieces_.ForEachPrefix(word.substr(start), [&](size_t size, int32_t id, float) {
      offer(size, id, piece_scores_[static_cast<size_t>(id)]);
      is_known |= size == character;
    });
    if (!is_known) offer(character, unknown_id_, unknown_score_);
    start += character;
  }

  std::vector<int32_t>& ids = path_.ids;
  const size_t first = ids.size();
  for (size_t end = word.size(); end > 0; end -= steps_[end].size) {
    const int32_t id = steps_[end].id;
    // A run of unknown characters is one id.
    if (id != unknown_id_ || ids.size() == first || ids.back() != id) ids.push_back(id);
  }
  std::reverse(ids.begin() + static_cast<ptrdiff_t>(first), ids.end());
}

}  // namespace prep
