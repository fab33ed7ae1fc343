#include "encoder.h"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace prep {
namespace {

constexpr int kTableBits = 17;  // 8 MB.
// The words of so many bytes are located first, so that their entries load side by side.
constexpr size_t kBlockBytes = 256;
constexpr std::array<uint64_t, 3> kHashFactors = {0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F,
                                                  0xD6E8FEB86659FD93};

}  // namespace

Encoder::Encoder(const Model& model)
    : normaliser_(model), viterbi_(model), table_(size_t{1} << kTableBits) {}

Encoded Encoder::Encode(const std::vector<std::string_view>& texts) {
  const std::lock_guard<std::mutex> lock(turn_);
  Encoded encoded;
  for (std::string_view text : texts) EncodeText(text, encoded);
  if (*encoded.unknown_bytes > 0 && normaliser_.has_rules()) encoded.unknown_bytes.reset();
  return encoded;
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

void Encoder::Search(const Word& word, Progress& progress) {
  const Path& path = viterbi_.Search(word.text, progress.score);
  std::copy(path.ids.begin(), path.ids.end(), &ids_[progress.ids]);
  progress.score = path.end_score;
  progress.ids += path.ids.size();
  progress.unknown_bytes += path.unknown_bytes;
  if (word.text.size() > kKeyBytes || path.ids.size() > kEntryIds) return;

  Entry& entry = *word.entry;
  entry.key = word.key;
  entry.limit = path.limit;
  entry.word_size = static_cast<uint8_t>(word.text.size());
  entry.id_count = static_cast<uint8_t>(path.ids.size());
  entry.unknown_bytes = static_cast<uint8_t>(path.unknown_bytes);
  std::copy(path.ids.begin(), path.ids.end(), entry.ids.begin());
}

void Encoder::EncodeText(std::string_view text, Encoded& encoded) {
  normaliser_.Normalise(text, normalised_);
  const size_t size = normalised_.size();
  normalised_.append(kKeyBytes, '\0');
  const char* const bytes = normalised_.data();

  Progress progress;
  std::array<size_t, kBlockBytes + 1> ends;
  std::array<Word, kBlockBytes + 1> words;
  size_t start = 0;
  for (size_t block = 0; block < size; block += kBlockBytes) {
    // With no branch, since nothing predicts where a word ends.
    size_t count = 0;
    for (size_t end = block + 1; end <= block + kBlockBytes && end < size; ++end) {
      ends[count] = end;
      count += !viterbi_.joined().Contains(bytes + end - 1);
    }
    if (block + kBlockBytes >= size) ends[count++] = size;
    if (count == 0) continue;

    // No byte gives more ids than a space does as the bytes of U+2581.
    const size_t most_ids = progress.ids + (ends[count - 1] - start) * kSpaceMark.size();
    if (ids_.size() < most_ids + kEntryIds) ids_.resize(most_ids + kEntryIds);
    for (size_t index = 0; index < count; ++index) {
      words[index] = Locate({bytes + start, ends[index] - start});
      start = ends[index];
    }

    for (size_t index = 0; index < count; ++index) {
      const Word& word = words[index];
      const Entry& entry = *word.entry;
      uint64_t difference = entry.word_size ^ word.text.size();
      for (size_t part = 0; part < word.key.size(); ++part) {
        difference |= entry.key[part] ^ word.key[part];
      }
      if (difference != 0 || !(std::fabs(progress.score) < entry.limit)) {
        Search(word, progress);
        continue;
      }
      std::memcpy(&ids_[progress.ids], &entry.ids, sizeof entry.ids);
      progress.ids += entry.id_count;
      progress.unknown_bytes += entry.unknown_bytes;
      for (size_t at = 0; at < entry.id_count; ++at)
        progress.score += viterbi_.score(entry.ids[at]);
    }
  }

  auto ids_end = ids_.begin() + static_cast<ptrdiff_t>(progress.ids);
  if (progress.unknown_bytes > 0) {  // A run of unknown characters is one id.
    const int32_t unknown = viterbi_.unknown_id();
    ids_end = std::unique(ids_.begin(), ids_end,
                          [=](int32_t a, int32_t b) { return a == unknown && b == unknown; });
  }
  encoded.ids.insert(encoded.ids.end(), ids_.begin(), ids_end);
  encoded.offsets.push_back(encoded.ids.size());
  *encoded.unknown_bytes += progress.unknown_bytes;
}

}  // namespace prep
