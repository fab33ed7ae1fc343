// SHA-256 by the processor's own instructions. For a short text, a call to a library costs ten
// times the hashing.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace prep {

bool HasSha256Instructions();

// The first 16 bytes of the SHA-256 of `prefix` followed by `text`. The processor must have the
// instructions, and `prefix` fewer than 64 bytes.
std::array<uint8_t, 16> Digest(std::string_view prefix, std::string_view text);

}  // namespace prep
