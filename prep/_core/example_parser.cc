#include "example_parser.h"

#include <cstring>

#include "bytes.h"
#include "unsupported.h"

namespace prep {
namespace {

// The tags of length-delimited fields, by their numbers.
constexpr uint8_t kField1 = 0x0A, kField2 = 0x12, kField3 = 0x1A;
constexpr uint8_t kLowBits = 0x7F;
constexpr unsigned kBitsPerByte = 7;
constexpr unsigned kMaxSizeBits = 28;

void Expect(bool condition) { Require(condition, "an Example of another layout"); }

// Removes the next field from a message, and returns its content.
std::string_view TakeField(std::string_view& message, uint8_t tag) {
  Expect(!message.empty() && Byte(message[0]) == tag);
  size_t start = 1;
  size_t size = 0;
  for (unsigned shift = 0;; shift += kBitsPerByte) {
    Expect(start < message.size() && shift < kMaxSizeBits);
    const uint8_t byte = Byte(message[start++]);
    size |= static_cast<size_t>(byte & kLowBits) << shift;
    if (byte <= kLowBits) break;
  }
  Expect(size <= message.size() - start);
  const std::string_view content = message.substr(start, size);
  message.remove_prefix(start + size);
  return content;
}

std::string_view OnlyField(std::string_view message, uint8_t tag) {
  const std::string_view content = TakeField(message, tag);
  Expect(message.empty());
  return content;
}

// Ids take one, two or three bytes in no order that a processor could predict, so no branch
// depends on a byte. Each byte writes the value so far, and a last byte moves on to the next slot.
void DecodeVarints(std::string_view packed, int64_t* values, size_t size) {
  constexpr unsigned kValueBits = 64;
  size_t ends = 0;
  for (char byte : packed) ends += Byte(byte) <= kLowBits;
  // With these, the loops below write exactly `size` slots.
  Expect(ends == size && size > 0 && Byte(packed.back()) <= kLowBits);
  if (packed.size() == size) {
    for (size_t index = 0; index < size; ++index) values[index] = Byte(packed[index]);
    return;
  }
  uint64_t value = 0;
  uint64_t shift = 0;
  uint64_t all_shifts = 0;
  for (char byte : packed) {
    all_shifts |= shift;
    value |= static_cast<uint64_t>(Byte(byte) & kLowBits) << shift % kValueBits;
    *values = static_cast<int64_t>(value);
    const uint64_t continues = Byte(byte) >> kBitsPerByte;
    values += 1 - continues;
    value &= -continues;
    shift = (shift + kBitsPerByte) & -continues;
  }
  Expect(all_shifts < kValueBits);
}

void DecodeFloats(std::string_view packed, float* values, size_t size) {
  Expect(packed.size() == size * sizeof(float));
  for (size_t index = 0; index < size; ++index) {
    const uint32_t bits = LittleEndian32(&packed[index * sizeof(float)]);
    std::memcpy(&values[index], &bits, sizeof(float));
  }
}

}  // namespace

// Example {1: Features {1: Entry {1: name, 2: Feature {2 or 3: List {1: packed values}}}, ...}}
void ParseExample(std::string_view record, const std::vector<ParsedFeature>& features, size_t row) {
  std::string_view entries = OnlyField(record, kField1);
  for (const auto& [name, size, integers, floats] : features) {
    std::string_view entry = TakeField(entries, kField1);
    Expect(TakeField(entry, kField1) == name);
    const std::string_view list = OnlyField(OnlyField(entry, kField2), floats ? kField2 : kField3);
    const std::string_view packed = OnlyField(list, kField1);
    if (floats) {
      DecodeFloats(packed, floats + row * size, size);
    } else {
      DecodeVarints(packed, integers + row * size, size);
    }
  }
  Expect(entries.empty());
}

}  // namespace prep
