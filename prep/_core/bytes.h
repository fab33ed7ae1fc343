// Bytes as numbers, and as UTF-8.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

namespace prep {

constexpr size_t kByteValues = 256;

// SentencePiece writes a space as U+2581. The core writes both as a plain space, which is shorter.
constexpr std::string_view kSpaceMark = "\xE2\x96\x81";

inline uint8_t Byte(char value) { return static_cast<uint8_t>(value); }

inline uint32_t LittleEndian32(const char* bytes) {
  return uint32_t{Byte(bytes[0])} | uint32_t{Byte(bytes[1])} << 8 | uint32_t{Byte(bytes[2])} << 16 |
         uint32_t{Byte(bytes[3])} << 24;
}

inline uint64_t LittleEndian64(const char* bytes) {
  return LittleEndian32(bytes) | uint64_t{LittleEndian32(bytes + 4)} << 32;
}

inline bool IsContinuation(uint8_t byte) { return (byte & 0xC0) == 0x80; }

inline bool IsBetween(uint8_t byte, uint8_t lowest, uint8_t highest) {
  return static_cast<uint8_t>(byte - lowest) <= highest - lowest;
}

// The bytes of the character that starts with this one.
inline size_t CharacterSize(uint8_t first) {
  if (first < 0xC0) return 1;
  if (first < 0xE0) return 2;
  return first < 0xF0 ? 3 : 4;
}

// Of one character in valid UTF-8.
inline uint32_t CodePoint(std::string_view character) {
  if (character.size() == 1) return Byte(character[0]);
  uint32_t code_point = Byte(character[0]) & 0x7Fu >> character.size();
  for (char byte : character.substr(1)) code_point = code_point << 6 | (Byte(byte) & 0x3Fu);
  return code_point;
}

inline std::string_view CharacterAt(std::string_view text, size_t at) {
  return text.substr(at, CharacterSize(Byte(text[at])));
}

// Where the first byte beyond ASCII is, from `at` on; or else the text's size.
inline size_t SkipAscii(std::string_view text, size_t at) {
  constexpr uint64_t kTopBits = 0x8080808080808080;
  for (; at + sizeof kTopBits <= text.size(); at += sizeof kTopBits) {
    const uint64_t found = LittleEndian64(&text[at]) & kTopBits;
    if (found != 0) return at + static_cast<size_t>(__builtin_ctzll(found)) / 8;
  }
  while (at < text.size() && Byte(text[at]) < 0x80) ++at;
  return at;
}

// Whether each character has just the continuation bytes that its first byte calls for.
inline bool IsWholeCharacters(std::string_view text) {
  size_t due = 0;
  for (char value : text) {
    if (IsContinuation(Byte(value)) != (due > 0)) return false;
    due = due > 0 ? due - 1 : CharacterSize(Byte(value)) - 1;
  }
  return due == 0;
}

inline bool StartsWith(std::string_view text, std::string_view prefix) {
  return text.substr(0, prefix.size()) == prefix;
}

// A set of pairs of neighbouring bytes.
class BytePairs {
 public:
  void Add(uint8_t first, uint8_t second) { flags_[Index(first, second)] = 1; }

  // Of the two bytes at this address.
  bool Contains(const char* pair) const { return flags_[Index(Byte(pair[0]), Byte(pair[1]))]; }

 private:
  static size_t Index(uint8_t first, uint8_t second) { return size_t{second} << 8 | first; }

  std::vector<uint8_t> flags_ = std::vector<uint8_t>(kByteValues * kByteValues);
};

}  // namespace prep
