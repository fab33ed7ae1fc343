#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "bpe.h"
#include "model.h"
#include "search.h"
#include "trie.h"

namespace prep {

// SentencePiece's kind of BPE, as Llama 2 has it: it merges characters, across spaces too.
class CharacterBpe : public Search {
 public:
  // From a SentencePiece model, where any two pieces merge if together they spell a third.
  explicit CharacterBpe(const Model& model);

  // From a `tokenizer.json` with byte fallback, which lists its merges. `pieces` are by id.
  CharacterBpe(const std::vector<std::string>& pieces, const std::vector<Merges::Merge>& merges,
               std::vector<int32_t> byte_ids);

  void MarkWords(std::string_view text, uint8_t* starts) override {
    joints_.MarkWords(text, starts);
  }

  // An unknown character is its bytes, if the model has byte fallback, and else one unknown id.
  const Path& Find(std::string_view word, float start_score) override;

 private:
  Trie characters_;
  Trie user_defined_;  // Each is one symbol from the start, and merges with nothing.
  Joints joints_;
  Merges merges_;
  int32_t unknown_id_ = kNoId;
  std::vector<int32_t> byte_ids_;  // Empty without byte fallback.
};

}  // namespace prep
