// CRC32C by the processor's own instruction. The library google-crc32c is its twin.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace prep {

// Throws Unsupported on a processor without the instruction.
std::vector<uint32_t> Checksums(const std::vector<std::string_view>& strings);

}  // namespace prep
