#include "parquet_pages.h"

#include <algorithm>

#include "bytes.h"

namespace prep {
namespace {

using namespace std::string_view_literals;

// The fixed parts of a data page's header, in Thrift's compact form.
constexpr auto kDataPage = "\x15\x00"sv;
constexpr auto kInteger = "\x15"sv;
constexpr auto kStruct = "\x1c"sv;
constexpr auto kPlainValuesAndRleLevels = "\x15\x00\x15\x06\x15\x06"sv;
constexpr auto kEmptyStatistics = "\x1c\x00"sv;
constexpr auto kHeaderEnd = "\x00\x00"sv;

// Each `Take` function removes something from the front of `rest`, and says whether it was there.

bool Take(std::string_view& rest, std::string_view expected) {
  if (!StartsWith(rest, expected)) return false;
  rest.remove_prefix(expected.size());
  return true;
}

// A field that holds a zigzag varint.
bool TakeInteger(std::string_view& rest, int64_t& value) {
  constexpr size_t kMaxBytes = 5, kBitsPerByte = 7;
  constexpr uint8_t kLowBits = 0x7F;
  if (!Take(rest, kInteger)) return false;
  int64_t zigzag = 0;
  for (size_t index = 0; index < std::min(kMaxBytes, rest.size()); ++index) {
    zigzag |= int64_t{Byte(rest[index]) & kLowBits} << index * kBitsPerByte;
    if (Byte(rest[index]) > kLowBits) continue;
    value = (zigzag >> 1) ^ -(zigzag & 1);
    rest.remove_prefix(index + 1);
    return true;
  }
  return false;
}

struct Header {
  int64_t size, compressed_size, checksum, count;
};

bool TakeHeader(std::string_view& rest, Header& header) {
  const bool is_plain = Take(rest, kDataPage) && TakeInteger(rest, header.size) &&
                        TakeInteger(rest, header.compressed_size) &&
                        TakeInteger(rest, header.checksum) && Take(rest, kStruct) &&
                        TakeInteger(rest, header.count) && Take(rest, kPlainValuesAndRleLevels);
  Take(rest, kEmptyStatistics);
  return is_plain && Take(rest, kHeaderEnd);
}

}  // namespace

std::vector<Page> FindPages(std::string_view column, int64_t start, int64_t end, int64_t total) {
  std::vector<Page> pages;
  int64_t values_before = 0;
  for (std::string_view rest = column; !rest.empty();) {
    Header header = {};
    if (!TakeHeader(rest, header)) return {};
    const auto bytes = static_cast<size_t>(std::max<int64_t>(header.compressed_size, 0));
    if (bytes > rest.size()) return {};
    const size_t position = column.size() - rest.size();
    if (start < values_before + header.count && values_before < end) {
      pages.emplace_back(position, position + bytes, header.size, header.checksum, values_before,
                         header.count);
    }
    values_before += header.count;
    rest.remove_prefix(bytes);
  }
  if (values_before != total) return {};
  return pages;
}

}  // namespace prep
