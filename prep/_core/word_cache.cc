#include "word_cache.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <functional>
#include <utility>

namespace prep {
namespace {

// The large table takes 16 MB. It is made only once there is work for it, so a process that has
// only probed its tokenizer neither holds it nor passes it on to the workers that it forks.
constexpr int kSmallTableBits = 12;
constexpr int kLargeTableBits = 18;
constexpr size_t kBytesForLargeTable = 256 << 10;

constexpr size_t kEntriesPerLongEntry = 2;
constexpr size_t kMaxLongWordBytes = 256;
constexpr size_t kMaxLongBytes = 2 << 20;
constexpr size_t kMaxLongIds = 1 << 20;

constexpr size_t kFewBytesPerId = 2;
constexpr size_t kMaskBits = 64;
constexpr std::array<uint64_t, 3> kHashFactors = {0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F,
                                                  0xD6E8FEB86659FD93};

// 64 bytes, each 0 or 1, as the bits of one number.
uint64_t AsBits(const uint8_t* flags) {
  constexpr uint64_t kGatherInTopByte = 0x0102040810204080;
  uint64_t bits = 0;
  for (size_t at = 0; at < kMaskBits; at += 8) {
    bits |=
        LittleEndian64(reinterpret_cast<const char*>(flags + at)) * kGatherInTopByte >> 56 << at;
  }
  return bits;
}

}  // namespace

Encoded::Encoded(const std::vector<std::string_view>& texts) {
  size_t bytes = 0;
  for (std::string_view text : texts) bytes += text.size();
  ids.reserve(bytes / kFewBytesPerId);
  offsets.reserve(texts.size() + 1);
}

WordCache::WordCache(std::shared_ptr<Search> search) : search_(std::move(search)) {
  AllocateTables(kSmallTableBits);
}

void WordCache::AllocateTables(int bits) {
  table_bits_ = bits;
  table_.assign(size_t{1} << bits, Entry());
  long_table_.assign(table_.size() / kEntriesPerLongEntry, LongEntry());
}

void WordCache::Encode(std::string& text, std::vector<int32_t>& ids) {
  const size_t size = text.size();
  if (size == 0) return;
  bytes_seen_ += size;
  if (table_bits_ < kLargeTableBits && bytes_seen_ > kBytesForLargeTable) {
    AllocateTables(kLargeTableBits);
  }
  text.append(kKeyBytes, '\0');  // So that a whole key can be read from any word's start.
  const std::string_view unpadded(text.data(), size);

  if (starts_.size() <= size + kMaskBits) starts_.resize(size + kMaskBits + 1);
  search_->MarkWords(unpadded, starts_.data());
  starts_[size] = 1;  // It ends the last word.
  std::fill_n(&starts_[size + 1], kMaskBits, 0);

  float score = 0;
  size_t start = 0;
  for (size_t block = 0; block < size; block += kBlockBytes) {
    const size_t count = LocateWords(unpadded, block, start);
    if (search_->scores().empty()) {
      AppendWords<false>(count, score, ids);
    } else {
      AppendWords<true>(count, score, ids);
    }
  }
}

// Fills `words_` with those whose last byte is in a block, and returns their number. The first of
// them begins at `start`, which is moved past the last.
size_t WordCache::LocateWords(std::string_view text, size_t block, size_t& start) {
  static constexpr auto kOnesThenZeros = [] {
    std::array<uint8_t, 2 * kKeyBytes> bytes = {};
    for (size_t at = 0; at < kKeyBytes; ++at) bytes[at] = 0xFF;
    return bytes;
  }();
  Entry* const table = table_.data();
  const int shift = 64 - table_bits_;
  const char* first = text.data() + start;
  Word* word = words_.data();
  for (size_t at = block; at < std::min(block + kBlockBytes, text.size()); at += kMaskBits) {
    for (uint64_t ends = AsBits(&starts_[at + 1]); ends != 0; ends &= ends - 1, ++word) {
      const char* const end = text.data() + at + 1 + __builtin_ctzll(ends);
      const auto size = static_cast<size_t>(end - first);
      const uint8_t* const mask = &kOnesThenZeros[kKeyBytes - std::min(size, kKeyBytes)];
      uint64_t hash = 0;
      for (size_t part = 0; part < word->key.size(); ++part) {
        uint64_t bytes, kept;
        std::memcpy(&bytes, first + part * sizeof bytes, sizeof bytes);
        std::memcpy(&kept, mask + part * sizeof kept, sizeof kept);
        word->key[part] = bytes & kept;
        hash += (bytes & kept) * kHashFactors[part];
      }
      word->text = {first, size};
      word->entry = table + (hash >> shift);
      __builtin_prefetch(word->entry);
      first = end;
    }
  }
  start = static_cast<size_t>(first - text.data());
  return static_cast<size_t>(word - words_.data());
}

template <bool kHasScores>
void WordCache::AppendWords(size_t count, float& running_score, std::vector<int32_t>& ids) {
  float score = running_score;
  int32_t* next_id = block_ids_.data();
  for (size_t index = 0; index < count; ++index) {
    const Word& word = words_[index];
    const Entry& entry = *word.entry;
    uint64_t difference = entry.word_size ^ word.text.size();
    for (size_t part = 0; part < word.key.size(); ++part) {
      difference |= entry.key[part] ^ word.key[part];
    }
    if (difference != 0 || (kHasScores && !(std::fabs(score) < entry.limit))) {
      ids.insert(ids.end(), block_ids_.data(), next_id);
      next_id = block_ids_.data();
      score = AppendOther(word, score, ids);
      continue;
    }
    std::memcpy(next_id, &entry.ids, sizeof entry.ids);
    next_id += entry.id_count;
    if constexpr (kHasScores) {
      for (float added : entry.scores) score += added;
      for (size_t at = kEntryScores; at < entry.id_count; ++at) {
        score += search_->scores()[static_cast<size_t>(entry.ids[at])];
      }
    }
  }
  ids.insert(ids.end(), block_ids_.data(), next_id);
  running_score = score;
}

// For a word that the table of short words cannot answer. Returns the score after it.
float WordCache::AppendOther(const Word& word, float score, std::vector<int32_t>& ids) {
  const std::string_view text = word.text;
  // The place of a short word is at hand, and serves as its hash.
  const size_t hash = text.size() <= kKeyBytes ? static_cast<size_t>(word.entry - table_.data())
                                               : std::hash<std::string_view>()(text);
  LongEntry& entry = long_table_[hash & (long_table_.size() - 1)];
  if (entry.word_size == text.size() && std::fabs(score) < entry.limit &&
      std::memcmp(&long_bytes_[entry.first_byte], text.data(), text.size()) == 0) {
    const int32_t* const first = long_ids_.data() + entry.first_id;
    ids.insert(ids.end(), first, first + entry.id_count);
    const std::vector<float>& scores = search_->scores();
    for (size_t at = 0; at < entry.id_count && !scores.empty(); ++at) {
      score += scores[static_cast<size_t>(first[at])];
    }
    return score;
  }

  const Path& path = search_->Find(text, score);
  if (text.size() <= kKeyBytes && path.ids.size() <= kEntryIds) {
    KeepShort(word, path);
  } else if (text.size() <= kMaxLongWordBytes) {
    KeepLong(text, path, entry);
  }
  ids.insert(ids.end(), path.ids.begin(), path.ids.end());
  return path.end_score;
}

void WordCache::KeepShort(const Word& word, const Path& path) {
  Entry& entry = *word.entry;
  entry.key = word.key;
  entry.limit = path.limit;
  entry.word_size = static_cast<uint8_t>(word.text.size());
  entry.id_count = static_cast<uint8_t>(path.ids.size());
  std::copy(path.ids.begin(), path.ids.end(), entry.ids.begin());
  const std::vector<float>& scores = search_->scores();
  for (size_t at = 0; at < kEntryScores && !scores.empty(); ++at) {
    entry.scores[at] = at < path.ids.size() ? scores[static_cast<size_t>(path.ids[at])] : 0;
  }
}

void WordCache::KeepLong(std::string_view word, const Path& path, LongEntry& entry) {
  if (long_bytes_.size() > kMaxLongBytes || long_ids_.size() > kMaxLongIds) {
    std::fill(long_table_.begin(), long_table_.end(), LongEntry());
    long_bytes_.clear();
    long_ids_.clear();
  }
  entry = {static_cast<uint32_t>(long_bytes_.size()), static_cast<uint32_t>(long_ids_.size()),
           static_cast<uint16_t>(word.size()), static_cast<uint16_t>(path.ids.size()), path.limit};
  long_bytes_.append(word);
  long_ids_.insert(long_ids_.end(), path.ids.begin(), path.ids.end());
}

}  // namespace prep
