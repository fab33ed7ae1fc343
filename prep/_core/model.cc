#include "model.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "bytes.h"
#include "unsupported.h"

namespace prep {
namespace {

constexpr size_t kMaxFileBytes = 64 << 20;
constexpr uint64_t kUnigram = 1;
constexpr uint64_t kBpe = 2;

enum WireType : uint64_t { kVarint = 0, kFixed64 = 1, kLengthDelimited = 2, kFixed32 = 5 };

constexpr uint64_t Tag(uint64_t number, WireType type) { return number << 3 | type; }

// Of ModelProto.
constexpr uint64_t kPiece = Tag(1, kLengthDelimited);
constexpr uint64_t kTrainerSpec = Tag(2, kLengthDelimited);
constexpr uint64_t kNormalizerSpec = Tag(3, kLengthDelimited);
// Of a piece.
constexpr uint64_t kText = Tag(1, kLengthDelimited);
constexpr uint64_t kScore = Tag(2, kFixed32);
constexpr uint64_t kType = Tag(3, kVarint);
// Of TrainerSpec.
constexpr uint64_t kModelType = Tag(3, kVarint);
constexpr uint64_t kWhitespaceAsSuffix = Tag(24, kVarint);
constexpr uint64_t kByteFallback = Tag(35, kVarint);
// Of NormalizerSpec.
constexpr uint64_t kCharacterMap = Tag(2, kLengthDelimited);
constexpr uint64_t kAddDummyPrefix = Tag(3, kVarint);
constexpr uint64_t kRemoveExtraWhitespaces = Tag(4, kVarint);
constexpr uint64_t kEscapeWhitespaces = Tag(5, kVarint);

// Steps through the fields of a protobuf message. A varint's value is `number`, any other's
// `bytes`.
class Fields {
 public:
  explicit Fields(std::string_view message) : rest_(message) {}

  bool Next() {
    if (rest_.empty()) return false;
    tag = TakeVarint();
    Require(tag <= UINT32_MAX, "a field's tag is too long");
    const uint64_t wire_type = tag & 7;
    if (wire_type == kVarint) {
      number = TakeVarint();
    } else if (wire_type == kLengthDelimited) {
      bytes = Take(TakeVarint());
    } else {
      Require(wire_type == kFixed32 || wire_type == kFixed64, "a field is of an unknown type");
      bytes = Take(wire_type == kFixed32 ? 4 : 8);
    }
    return true;
  }

  uint64_t tag = 0;
  uint64_t number = 0;
  std::string_view bytes;

 private:
  std::string_view Take(uint64_t size) {
    Require(size <= rest_.size(), "the model is cut short");
    const std::string_view taken = rest_.substr(0, size);
    rest_.remove_prefix(size);
    return taken;
  }

  uint64_t TakeVarint() {
    uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      const uint8_t byte = Byte(Take(1)[0]);
      value |= uint64_t{byte & 0x7Fu} << shift;
      if (byte < 0x80) return value;
    }
    throw Unsupported("a number is too long");
  }

  std::string_view rest_;
};

Piece ReadPiece(std::string_view message) {
  Piece piece;
  for (Fields field(message); field.Next();) {
    if (field.tag == kText) {
      piece.text = field.bytes;
    } else if (field.tag == kScore) {
      const uint32_t bits = LittleEndian32(field.bytes.data());
      std::memcpy(&piece.score, &bits, sizeof bits);
    } else if (field.tag == kType) {
      Require(field.number >= static_cast<uint64_t>(PieceType::kNormal) &&
                  field.number <= static_cast<uint64_t>(PieceType::kByte),
              "a piece is of an unknown type");
      piece.type = static_cast<PieceType>(field.number);
    }
  }
  Require(!piece.text.empty() && IsWholeCharacters(piece.text), "a piece is not text");
  Require(piece.text.find('\0') == std::string_view::npos, "a piece holds a NUL");
  Require(std::isfinite(piece.score), "a score is not finite");
  return piece;
}

void ReadTrainerSpec(std::string_view message, Model& model) {
  for (Fields field(message); field.Next();) {
    if (field.tag == kModelType) {
      Require(field.number == kUnigram || field.number == kBpe, "it is neither Unigram nor BPE");
      model.is_bpe = field.number == kBpe;
    }
    if (field.tag == kWhitespaceAsSuffix) Require(field.number == 0, "its words end with a space");
    if (field.tag == kByteFallback) model.byte_fallback = field.number != 0;
  }
}

void ReadNormalizerSpec(std::string_view message, Model& model) {
  for (Fields field(message); field.Next();) {
    if (field.tag == kCharacterMap) model.character_map = field.bytes;
    if (field.tag == kAddDummyPrefix) model.add_dummy_prefix = field.number != 0;
    if (field.tag == kRemoveExtraWhitespaces) model.remove_extra_whitespaces = field.number != 0;
    if (field.tag == kEscapeWhitespaces) Require(field.number != 0, "it does not escape spaces");
  }
}

// 0x41 for "<0x41>".
uint8_t ByteNamed(std::string_view name) {
  constexpr std::string_view kDigits = "0123456789ABCDEF";
  Require(name.size() == 6 && StartsWith(name, "<0x") && name[5] == '>', "a byte has no name");
  const size_t high = kDigits.find(name[3]);
  const size_t low = kDigits.find(name[4]);
  Require(high < kDigits.size() && low < kDigits.size(), "a byte has no name");
  return static_cast<uint8_t>(high * kDigits.size() + low);
}

void FindSpecialPieces(Model& model) {
  if (model.byte_fallback) model.byte_ids.assign(kByteValues, -1);
  for (size_t id = 0; id < model.pieces.size(); ++id) {
    const Piece& piece = model.pieces[id];
    if (piece.type == PieceType::kUnknown) model.unknown_id = static_cast<int32_t>(id);
    if (piece.type == PieceType::kByte && model.byte_fallback) {
      model.byte_ids[ByteNamed(piece.text)] = static_cast<int32_t>(id);
    }
  }
  Require(model.unknown_id >= 0, "it has no unknown piece");
  Require(std::count(model.byte_ids.begin(), model.byte_ids.end(), -1) == 0, "a byte has no piece");
}

}  // namespace

Model ReadModel(std::string_view file) {
  Require(file.size() <= kMaxFileBytes, "the model is too large");
  Model model;
  // As in protobuf, a message that comes twice is merged, and the later value wins.
  for (Fields field(file); field.Next();) {
    if (field.tag == kPiece) model.pieces.push_back(ReadPiece(field.bytes));
    if (field.tag == kTrainerSpec) ReadTrainerSpec(field.bytes, model);
    if (field.tag == kNormalizerSpec) ReadNormalizerSpec(field.bytes, model);
  }
  FindSpecialPieces(model);
  return model;
}

}  // namespace prep
