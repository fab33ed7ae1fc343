#include "byte_bpe.h"

#include <algorithm>
#include <utility>

#include "unsupported.h"

namespace prep {
namespace {

constexpr uint8_t kStartsWord = 32;  // Added to a byte's kind, where that is known beforehand.
constexpr uint8_t kKindBits = kStartsWord - 1;
constexpr uint8_t kEndsNoRun = ByteBpe::kSpace | ByteBpe::kDigit;

// With no table and no branch, so that the compiler can use vectors.
inline uint8_t AsciiKind(uint8_t byte, uint8_t kind_of_digits) {
  uint8_t kind = ByteBpe::kOther;
  kind = IsBetween(byte | ('a' - 'A'), 'a', 'z') ? uint8_t{ByteBpe::kLetter} : kind;
  kind = IsBetween(byte, '0', '9') ? kind_of_digits : kind;
  return IsBetween(byte, '\t', '\r') | (byte == ' ') ? uint8_t{ByteBpe::kSpace} : kind;
}

// Of 's, 't, 'm, 'd, 're, 've or 'll at the start of a text; or else 0.
size_t ContractionSize(std::string_view text) {
  if (text.size() < 2) return 0;
  if (text[1] == 's' || text[1] == 't' || text[1] == 'm' || text[1] == 'd') return 2;
  const std::string_view ending = text.substr(1, 2);
  return ending == "re" || ending == "ve" || ending == "ll" ? 3 : 0;
}

// A word is a run of one kind, with any one space before it. A run of white space leaves its last
// character to whatever follows, unless that is a digit which was split off.
void MarkRuns(std::string_view text, const uint8_t* __restrict kinds, uint8_t* __restrict starts) {
  for (size_t at = 1; at < text.size(); ++at) {
    const uint8_t kind = kinds[at];
    const bool is_new_kind = ((kind ^ kinds[at - 1]) & kKindBits) != 0;
    const bool is_last_space =
        ((kind & ByteBpe::kSpace) != 0) & ((kinds[at + 1] & kEndsNoRun) == 0);
    const bool stands_apart = (kind & (ByteBpe::kDigit | kStartsWord)) != 0;
    starts[at] = ((is_new_kind & (text[at - 1] != ' ')) | is_last_space | stands_apart) &
                 !IsContinuation(Byte(text[at]));
  }
}

}  // namespace

ByteBpe::ByteBpe(std::vector<int32_t> byte_ids, const std::vector<Merges::Merge>& merges,
                 const std::vector<std::string>& joints, bool splits_digits,
                 std::function<int(uint32_t)> kind_of)
    : byte_ids_(std::move(byte_ids)),
      merges_(merges),
      kind_of_digits_(splits_digits ? kDigit : kNumber),
      kind_of_(std::move(kind_of)) {
  Require(byte_ids_.size() == kByteValues, "each byte needs an id");
  for (const std::string& joint : joints) joints_.AddPiece(joint);
  // The neighbours of a byte that is left out can merge.
  for (size_t missing = 0; missing < kByteValues; ++missing) {
    for (size_t other = 0; other < kByteValues && byte_ids_[missing] == kNoId; ++other) {
      const auto left_out = static_cast<char>(missing);
      joints_.AddPiece(std::string{left_out, static_cast<char>(other), left_out});
    }
  }
}

inline uint8_t ByteBpe::KindOf(std::string_view character) {
  if (character.size() == 1) return AsciiKind(Byte(character[0]), kind_of_digits_);
  const uint32_t code_point = CodePoint(character);
  if (code_point >= kinds_by_code_point_.size()) kinds_by_code_point_.resize(code_point + 1);
  uint8_t& kind = kinds_by_code_point_[code_point];
  if (kind == kNotAsked) kind = static_cast<uint8_t>(kind_of_(code_point));
  return kind;
}

void ByteBpe::Classify(std::string_view text) {
  if (kinds_.size() <= text.size()) kinds_.resize(text.size() + 1);
  uint8_t* __restrict const kinds = kinds_.data();
  const uint8_t kind_of_digits = kind_of_digits_;
  uint8_t all_bits = 0;
  for (size_t at = 0; at < text.size(); ++at) {
    all_bits |= Byte(text[at]);
    kinds[at] = AsciiKind(Byte(text[at]), kind_of_digits);
  }
  kinds[text.size()] = kSpace;
  if (all_bits >= 0x80) ClassifyBeyondAscii(text);
}

// It also starts a word wherever no merge spans two characters. Without spaces, as in Chinese, the
// pattern's words would be too long to come again.
void ByteBpe::ClassifyBeyondAscii(std::string_view text) {
  for (size_t at = SkipAscii(text, 0); at < text.size();) {
    const std::string_view character = CharacterAt(text, at);
    const size_t end = at + character.size();
    Require(character.size() > 1, "a text is not UTF-8");
    const uint8_t kind = KindOf(character);
    const bool is_last_space =
        kind == kSpace && end < text.size() && (KindOf(CharacterAt(text, end)) & kEndsNoRun) == 0;
    const bool is_apart = at > 0 && !joints_.Contains(&text[at - 1]);
    kinds_[at + 1] = kinds_[end - 1] = kind;  // A third byte of four decides nothing.
    kinds_[at] = is_last_space | is_apart ? kind | kStartsWord : kind;
    at = SkipAscii(text, end);
  }
}

void ByteBpe::MarkWords(std::string_view text, uint8_t* starts) {
  Classify(text);
  MarkRuns(text, kinds_.data(), starts);
  for (size_t at = text.find('\''); at < text.size(); at = text.find('\'', at + 1)) {
    const size_t size = at == 0 || starts[at] ? ContractionSize(text.substr(at)) : 0;
    if (size == 0) continue;
    starts[at + 1] = 0;
    if (at + size < text.size()) starts[at + size] = 1;
  }
}

const Path& ByteBpe::Find(std::string_view word, float) {
  path_.ids.clear();
  for (char byte : word) {
    if (byte_ids_[Byte(byte)] != kNoId) path_.ids.push_back(byte_ids_[Byte(byte)]);
  }
  merges_.Apply(path_.ids);
  return path_;
}

}  // namespace prep
