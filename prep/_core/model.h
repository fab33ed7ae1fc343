// What the encoder needs of a SentencePiece model file.
#pragma once

#include <string_view>
#include <vector>

namespace prep {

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
  bool byte_fallback = false;
  std::string_view character_map;
  bool add_dummy_prefix = true;
  bool remove_extra_whitespaces = true;
};

// Throws Unsupported unless this is a whole Unigram model whose words start with U+2581.
Model ReadModel(std::string_view file);

}  // namespace prep
