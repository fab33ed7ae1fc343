#include "encoder.h"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace prep {
namespace {

constexpr int kTableBits = 18;  // 16 MB.
// The words of so many bytes are located first, so that their entries load side by side.
constexpr size_t kBlockBytes = 256;
constexpr size_t kMaxLongWords = 2048;
constexpr size_t kMaxLongWordBytes = 256;
constexpr size_t kFewBytesPerId = 2;
constexpr std::array<uint64_t, 3> kHashFactors = {0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F,
                                                  0xD6E8FEB86659FD93};

}  // namespace

Encoder::Encoder(const Model& model)
    : normaliser_(model), viterbi_(model), table_(size_t{1} << kTableBits) {}

Encoded Encoder::Encode(const std::vector<std::string_view>& texts) {
  const std::lock_guard<std::mutex> lock(turn_);
  Encoded encoded;
  size_t text_bytes = 0;
  for (std::string_view text : texts) text_bytes += text.size();
  encoded.ids.reserve(text_bytes / kFewBytesPerId);

  for (std::string_view text : texts) {
    AppendPieces(text, encoded.ids);
    MergeUnknown(encoded.ids, encoded.offsets.back());
    encoded.offsets.push_back(encoded.ids.size());
  }
  return encoded;
}

std::pair<std::vector<int32_t>, size_t> Encoder::Measure(std::string_view text) {
  const std::lock_guard<std::mutex> lock(turn_);
  std::vector<int32_t> ids;
  AppendPieces(text, ids);
  const int32_t unknown = viterbi_.unknown_id();
  if (std::find(ids.begin(), ids.end(), unknown) == ids.end()) return {std::move(ids), 0};

  std::vector<size_t> origins;
  normaliser_.Normalise(text, normalised_, &origins);
  size_t unknown_bytes = 0;
  size_t start = 0;
  for (int32_t id : ids) {
    const size_t size = id == unknown ? CharacterSize(Byte(normalised_[start])) : viterbi_.size(id);
    if (id == unknown) unknown_bytes += origins[start + size] - origins[start];
    start += size;
  }
  MergeUnknown(ids, 0);
  return {std::move(ids), unknown_bytes};
}

// A run of unknown characters is one id.
void Encoder::MergeUnknown(std::vector<int32_t>& ids, size_t first) const {
  const int32_t unknown = viterbi_.unknown_id();
  const auto are_unknown = [=](int32_t a, int32_t b) { return a == unknown && b == unknown; };
  const auto start = std::find(ids.begin() + static_cast<ptrdiff_t>(first), ids.end(), unknown);
  ids.erase(std::unique(start, ids.end(), are_unknown), ids.end());
}

// The bytes of a whole key can be read from any word's start, since the text is padded.
inline Encoder::Word Encoder::Locate(std::string_view text) {
  static constexpr auto kOnesThenZeros = [] {
    std::array<uint8_t, 2 * kKeyBytes> bytes = {};
    for (size_t at = 0; at < kKeyBytes; ++at) bytes[at] = 0xFF;
    return bytes;
  }();
  Key key;
  Key mask;
  std::memcpy(&key, text.data(), kKeyBytes);
  std::memcpy(&mask, &kOnesThenZeros[kKeyBytes - std::min(text.size(), kKeyBytes)], kKeyBytes);
  uint64_t hash = 0;
  for (size_t part = 0; part < key.size(); ++part) {
    key[part] &= mask[part];
    hash += key[part] * kHashFactors[part];
  }
  Entry* entry = &table_[hash >> (64 - kTableBits)];
  __builtin_prefetch(entry);
  return {text, key, entry};
}

// Also puts the word in the table, if it fits an entry.
const Path& Encoder::Search(const Word& word, float score) {
  if (word.text.size() > kKeyBytes) return SearchLong(word.text, score);
  const Path& path = viterbi_.Search(word.text, score);
  if (path.ids.size() > kEntryIds) return path;

  Entry& entry = *word.entry;
  entry.key = word.key;
  entry.limit = path.limit;
  entry.word_size = static_cast<uint8_t>(word.text.size());
  entry.id_count = static_cast<uint8_t>(path.ids.size());
  std::copy(path.ids.begin(), path.ids.end(), entry.ids.begin());
  for (size_t at = 0; at < kEntryScores; ++at) {
    entry.scores[at] = at < path.ids.size() ? viterbi_.score(path.ids[at]) : 0;
  }
  return path;
}

// Rules of dashes and the like come again and again, and many pieces start at each of their bytes.
const Path& Encoder::SearchLong(std::string_view word, float score) {
  if (word.size() > kMaxLongWordBytes || word[word.size() / 2] != word.back()) {
    return viterbi_.Search(word, score);
  }
  if (long_words_.size() == kMaxLongWords) long_words_.clear();
  Path& path = long_words_[std::string(word)];
  if (!(std::fabs(score) < path.limit)) return path = viterbi_.Search(word, score);
  for (int32_t id : path.ids) score += viterbi_.score(id);
  path.end_score = score;
  return path;
}

// Each unknown character is still an id of its own.
void Encoder::AppendPieces(std::string_view text, std::vector<int32_t>& out) {
  normaliser_.Normalise(text, normalised_);
  const size_t size = normalised_.size();
  normalised_.append(kKeyBytes, '\0');
  const char* const bytes = normalised_.data();

  float score = 0;
  size_t start = 0;
  std::array<size_t, kBlockBytes + 1> ends;
  std::array<Word, kBlockBytes + 1> words;
  for (size_t block = 0; block < size; block += kBlockBytes) {
    // With no branch, since nothing predicts where a word ends.
    size_t count = 0;
    const size_t last_end = std::min(block + kBlockBytes, size - 1);
#pragma GCC unroll 4
    for (size_t end = block + 1; end <= last_end; ++end) {
      ends[count] = end;
      count += !viterbi_.joined().Contains(bytes + end - 1);
    }
    if (block + kBlockBytes >= size) ends[count++] = size;
    if (count == 0) continue;

    // No byte gives more ids than a space does as the bytes of U+2581.
    const size_t room = (ends[count - 1] - start) * kSpaceMark.size() + kEntryIds;
    if (block_ids_.size() < room) block_ids_.resize(room);
    for (size_t index = 0; index < count; ++index) {
      words[index] = Locate({bytes + start, ends[index] - start});
      start = ends[index];
    }

    int32_t* next_id = block_ids_.data();
    for (size_t index = 0; index < count; ++index) {
      const Word& word = words[index];
      const Entry& entry = *word.entry;
      uint64_t difference = entry.word_size ^ word.text.size();
      for (size_t part = 0; part < word.key.size(); ++part) {
        difference |= entry.key[part] ^ word.key[part];
      }
      if (difference == 0 && std::fabs(score) < entry.limit) {
        std::memcpy(next_id, &entry.ids, sizeof entry.ids);
        next_id += entry.id_count;
        for (float own : entry.scores) score += own;
        for (size_t at = kEntryScores; at < entry.id_count; ++at)
          score += viterbi_.score(entry.ids[at]);
      } else {
        const Path& path = Search(word, score);
        next_id = std::copy(path.ids.begin(), path.ids.end(), next_id);
        score = path.end_score;
      }
    }
    out.insert(out.end(), block_ids_.data(), next_id);
  }
}

}  // namespace prep
