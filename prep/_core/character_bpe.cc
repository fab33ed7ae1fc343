#include "character_bpe.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "normaliser.h"
#include "unsupported.h"

namespace prep {
namespace {

bool IsOneCharacter(std::string_view text) {
  return !text.empty() && CharacterAt(text, 0).size() == text.size();
}

// The libraries' normalised text has no plain space, so a piece with one never matches.
bool CanMatch(std::string_view piece) { return piece.find(' ') == std::string_view::npos; }

// Each way to spell a piece as two. A higher score ranks first, and equal scores rank alike.
std::vector<Merges::Merge> MergesOf(const std::vector<Trie::Key>& pieces) {
  std::vector<float> scores;
  for (const Trie::Key& piece : pieces) scores.push_back(piece.score);
  std::sort(scores.begin(), scores.end(), std::greater<>());

  const Trie trie(pieces);
  std::vector<Merges::Merge> merges;
  for (const Trie::Key& piece : pieces) {
    const std::string_view text = piece.text;
    for (size_t at = 0; at < text.size(); at += CharacterSize(Byte(text[at]))) {
      Require(trie.Find(CharacterAt(text, at)) != kNoId, "a piece holds an unknown character");
    }
    const auto place =
        std::lower_bound(scores.begin(), scores.end(), piece.score, std::greater<>());
    const auto rank = static_cast<uint32_t>(place - scores.begin());
    trie.ForEachPrefix(text, [&](size_t size, int32_t left, float) {
      const int32_t right = trie.Find(text.substr(size));
      if (right != kNoId) merges.push_back({left, right, piece.id, rank});
    });
  }
  return merges;
}

}  // namespace

CharacterBpe::CharacterBpe(const Model& model)
    : unknown_id_(model.unknown_id), byte_ids_(model.byte_ids) {
  std::vector<Trie::Key> normal, user_defined, characters;
  for (size_t id = 0; id < model.pieces.size(); ++id) {
    const Piece& piece = model.pieces[id];
    Require(piece.type != PieceType::kUnused, "an unused piece would be taken apart again");
    if (piece.type != PieceType::kNormal && piece.type != PieceType::kUserDefined) {
      Require(!IsOneCharacter(piece.text), "the library would find a control piece in text");
    } else if (CanMatch(piece.text)) {
      Trie::Key key = {WithPlainSpaces(piece.text), static_cast<int32_t>(id), piece.score};
      joints_.AddPiece(key.text);
      if (IsOneCharacter(key.text)) characters.push_back(key);
      (piece.type == PieceType::kNormal ? normal : user_defined).push_back(std::move(key));
    }
  }
  merges_ = Merges(MergesOf(normal));
  characters_ = Trie(std::move(characters));
  user_defined_ = Trie(std::move(user_defined));
}

CharacterBpe::CharacterBpe(const std::vector<std::string>& pieces,
                           const std::vector<Merges::Merge>& merges, std::vector<int32_t> byte_ids)
    : merges_(merges), byte_ids_(std::move(byte_ids)) {
  Require(byte_ids_.size() == kByteValues, "a byte has no piece");
  std::vector<Trie::Key> characters;
  for (size_t id = 0; id < pieces.size(); ++id) {
    if (!CanMatch(pieces[id]) || !IsOneCharacter(pieces[id])) continue;
    characters.push_back({WithPlainSpaces(pieces[id]), static_cast<int32_t>(id), 0});
  }
  characters_ = Trie(std::move(characters));
  for (const Merges::Merge& merge : merges) {
    joints_.AddPiece(WithPlainSpaces(pieces.at(static_cast<size_t>(merge.id))));
  }
}

const Path& CharacterBpe::Find(std::string_view word, float) {
  std::vector<int32_t>& ids = path_.ids;
  ids.clear();
  while (!word.empty()) {
    Trie::Match symbol = user_defined_.LongestPrefix(word, kMaxUserDefinedMatches);
    if (symbol.size == 0) {
      const std::string_view character = CharacterAt(word, 0);
      symbol = {character.size(), characters_.Find(character)};
    }
    if (symbol.id != kNoId || byte_ids_.empty()) {
      ids.push_back(symbol.id != kNoId ? symbol.id : unknown_id_);
    } else {
      for (char byte : word[0] == ' ' ? kSpaceMark : word.substr(0, symbol.size)) {
        ids.push_back(byte_ids_[Byte(byte)]);
      }
    }
    word.remove_prefix(symbol.size);
  }
  merges_.Apply(ids);
  return path_;
}

}  // namespace prep
