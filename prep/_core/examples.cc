#include "examples.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <stdexcept>
#include <string_view>

namespace prep {
namespace {

// Field numbers, from TensorFlow's example.proto and feature.proto.
constexpr int kExampleFeatures = 1;
constexpr int kFeaturesEntry = 1;
constexpr int kEntryKey = 1;
constexpr int kEntryValue = 2;
constexpr int kFloatList = 2;
constexpr int kInt64List = 3;
constexpr int kListValues = 1;

constexpr int kLengthDelimited = 2;  // The wire type of all these fields.
constexpr std::string_view kFloatOne("\0\0\x80\x3F", 4);
constexpr std::string_view kIntegerOne = "\1";

constexpr size_t kMaxVarintBytes = 5;  // Of 32 bits.
constexpr uint32_t kMore = 0x80;
constexpr uint32_t kShortLimit = 1 << 21;
constexpr size_t kVarintsAtOnce = 128;

char* WriteVarint(size_t value, char* out) {
  for (; value >= kMore; value >>= 7) *out++ = static_cast<char>(value | kMore);
  *out++ = static_cast<char>(value);
  return out;
}

// The varint of a number below kShortLimit, with its size in the top byte.
uint32_t ShortVarint(uint32_t value) {
  const uint32_t has_second = value >= 1 << 7;
  const uint32_t has_third = value >= 1 << 14;
  const uint32_t bytes = (value & 0x7F) | (value << 1 & 0x7F00) | (value << 2 & 0x7F0000);
  return bytes | has_second << 7 | has_third << 15 | (1 + has_second + has_third) << 24;
}

// It may write up to three bytes past the end that it returns.
char* WriteVarints(const int32_t* values, size_t count, char* out) {
  static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);
  // The first loop compiles to vector instructions, and the second has no branch on a size.
  std::array<uint32_t, kVarintsAtOnce> varints;
  for (size_t first = 0; first < count; first += kVarintsAtOnce) {
    const size_t size = std::min(kVarintsAtOnce, count - first);
    uint32_t all_bits = 0;
    for (size_t at = 0; at < size; ++at) {
      const auto value = static_cast<uint32_t>(values[first + at]);
      varints[at] = ShortVarint(value);
      all_bits |= value;
    }
    for (size_t at = 0; at < size; ++at) {
      if (all_bits < kShortLimit) {
        std::memcpy(out, &varints[at], sizeof varints[at]);
        out += varints[at] >> 24;
      } else {
        out = WriteVarint(static_cast<uint32_t>(values[first + at]), out);
      }
    }
  }
  return out;
}

size_t FieldSize(size_t content_size) {
  size_t header_size = 2;
  for (size_t rest = content_size; rest >= kMore; rest >>= 7) ++header_size;
  return header_size + content_size;
}

void AppendHeader(int number, size_t content_size, std::string& out) {
  char header[1 + 2 * kMaxVarintBytes] = {static_cast<char>(number << 3 | kLengthDelimited)};
  out.append(header, WriteVarint(content_size, header + 1));
}

// Returns the packed values of one record, which lie in `buffer`.
std::string_view Values(const Column& column, size_t record, std::vector<char>& buffer) {
  char* out = buffer.data();
  if (column.is_prefix_mask) {
    const auto ones = static_cast<size_t>(column.values[record]);
    if (ones > column.size) throw std::invalid_argument("a mask has too many ones");
    if (column.is_float) {
      for (size_t one = 0; one < ones; ++one) out = std::copy_n(kFloatOne.data(), 4, out);
      out = std::fill_n(out, (column.size - ones) * kFloatOne.size(), '\0');
    } else {
      out = std::fill_n(std::fill_n(out, ones, kIntegerOne[0]), column.size - ones, '\0');
    }
  } else {
    out = WriteVarints(column.values + record * column.size, column.size, out);
  }
  return {buffer.data(), static_cast<size_t>(out - buffer.data())};
}

void AppendFeature(const Column& column, std::string_view values, std::string& out) {
  const size_t list_size = FieldSize(values.size());
  const size_t feature_size = FieldSize(list_size);
  AppendHeader(kFeaturesEntry, FieldSize(column.name.size()) + FieldSize(feature_size), out);
  AppendHeader(kEntryKey, column.name.size(), out);
  out += column.name;
  AppendHeader(kEntryValue, feature_size, out);
  AppendHeader(column.is_float ? kFloatList : kInt64List, list_size, out);
  AppendHeader(kListValues, values.size(), out);
  out += values;
}

}  // namespace

Serialised SerialiseExamples(const std::vector<Column>& columns, size_t records) {
  size_t longest = 0;
  for (const Column& column : columns) longest = std::max(longest, column.size);
  std::vector<char> buffer(longest * kMaxVarintBytes);
  std::string features;
  Serialised serialised;
  for (size_t record = 0; record < records; ++record) {
    features.clear();
    for (const Column& column : columns) {
      AppendFeature(column, Values(column, record, buffer), features);
    }
    AppendHeader(kExampleFeatures, features.size(), serialised.bytes);
    serialised.bytes += features;
    if (record == 0) serialised.bytes.reserve(2 * records * features.size());
    serialised.offsets.push_back(serialised.bytes.size());
  }
  return serialised;
}

}  // namespace prep
