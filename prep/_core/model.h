// What the encoder needs of a SentencePiece model file.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

namespace prep {

constexpr size_t kMaxUserDefinedMatches = 64;  // SentencePiece looks at no more.

// The numbers are those of sentencepiece_model.proto.
enum class PieceType { kNormal = 1, kUnknown, kControl, kUserDefined, kUnused, kByte };

struct Piece {
  std::string_view text;
  float score = 0;
  PieceType type = PieceType::kNormal;
};

// Its views point into the bytes that it was read from. The defaults are the file format's.
struct Model {
  std::vector<Piece> pieces;  // By id.
  bool is_bpe = false;        // Or else Unigram.
  bool byte_fallback = false;
  int32_t unknown_id = -1;
  std::vector<int32_t> byte_ids;  // The piece of each byte. Empty without byte fallback.
  std::string_view character_map;
  bool add_dummy_prefix = true;
  bool remove_extra_whitespaces = true;
};

// Throws Unsupported unless this is a whole Unigram or BPE model whose words start with U+2581.
Model ReadModel(std::string_view file);

}  // namespace prep
