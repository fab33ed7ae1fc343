#include "word_store.h"

#include <algorithm>
#include <cstring>

namespace prep {
namespace {

constexpr size_t kMaxWordBytes = 256;
constexpr size_t kCellsPerSlot = 4;
constexpr size_t kUsualCells = 8;  // Of one word.
constexpr size_t kSlotsPerWord = 2;
constexpr size_t kMaxProbes = 16;  // So that words with equal hashes take no quadratic time.
constexpr size_t kRecordCells = sizeof(WordStore::Record) / sizeof(int32_t);

constexpr uint32_t kEmpty = 0;
constexpr uint32_t kPlaceMask = (1 << 24) - 1;

// Never 0, so that no slot in use is empty.
uint32_t TagOf(uint64_t hash) {
  return (static_cast<uint32_t>(hash >> 12) | 1u << 31) & ~kPlaceMask;
}

}  // namespace

WordStore::WordStore(int bits) : bits_(bits), slots_((size_t{1} << bits) + kMaxProbes) {
  cells_.reserve(std::min(kCellsPerSlot << bits, size_t{kPlaceMask}));
}

inline WordStore::Record WordStore::RecordAt(uint32_t slot) const {
  Record record;
  std::memcpy(&record, &cells_[slot & kPlaceMask], sizeof record);
  return record;
}

inline bool WordStore::Holds(uint32_t slot, std::string_view word, uint64_t hash) const {
  if ((slot & ~kPlaceMask) != TagOf(hash)) return false;
  const Record record = RecordAt(slot);
  const int32_t* const bytes = &cells_[(slot & kPlaceMask) + kRecordCells + record.id_count];
  return record.word_size == word.size() && std::memcmp(bytes, word.data(), word.size()) == 0;
}

// The word's slot; or else an empty one; or else the last that is tried, which it may take over.
size_t WordStore::SlotOf(std::string_view word, uint64_t hash) const {
  size_t index = hash >> (64 - bits_);
  for (const size_t last = index + kMaxProbes; index < last && slots_[index] != kEmpty; ++index) {
    if (Holds(slots_[index], word, hash)) break;
  }
  return index;
}

WordStore::Found WordStore::Find(std::string_view word, uint64_t hash) const {
  const uint32_t slot = slots_[SlotOf(word, hash)];
  if (!Holds(slot, word, hash)) return {};
  const Record record = RecordAt(slot);
  return {&cells_[(slot & kPlaceMask) + kRecordCells], record.id_count, record.limit};
}

void WordStore::PrefetchRecord(uint64_t hash) const {
  const uint32_t* const slots = &slots_[hash >> (64 - bits_)];
  const uint32_t slot = (slots[0] & ~kPlaceMask) == TagOf(hash) ? slots[0] : slots[1];
  if ((slot & ~kPlaceMask) != TagOf(hash)) return;
  // It often lies across two lines of the processor's cache.
  const size_t place = slot & kPlaceMask;
  __builtin_prefetch(&cells_[place]);
  __builtin_prefetch(&cells_[std::min(place + kUsualCells, cells_.size() - 1)]);
}

void WordStore::Keep(std::string_view word, uint64_t hash, const Path& path) {
  if (word.size() > kMaxWordBytes) return;
  const size_t size = kRecordCells + path.ids.size() + (word.size() - 1) / sizeof(int32_t) + 1;
  if (cells_.size() + size > cells_.capacity() || count_ * kSlotsPerWord > slots_.size()) {
    std::fill(slots_.begin(), slots_.end(), kEmpty);
    cells_.clear();
    count_ = 0;
  }
  const size_t place = cells_.size();
  slots_[SlotOf(word, hash)] = TagOf(hash) | static_cast<uint32_t>(place);
  ++count_;
  cells_.resize(place + size);
  const Record record = {static_cast<uint16_t>(word.size()), static_cast<uint16_t>(path.ids.size()),
                         path.limit};
  std::memcpy(&cells_[place], &record, sizeof record);
  int32_t* const bytes = std::copy(path.ids.begin(), path.ids.end(), &cells_[place + kRecordCells]);
  std::memcpy(bytes, word.data(), word.size());
}

}  // namespace prep
