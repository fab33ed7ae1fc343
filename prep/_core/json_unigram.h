#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "search.h"
#include "trie.h"

namespace prep {

// The Unigram model of a `tokenizer.json` behind its Metaspace step, as XLM-R and T5 have it.
//
// Unlike SentencePiece, that library adds scores in float64, and from zero at each U+2581. So a
// word's ids never depend on what came before it.
class JsonUnigram : public Search {
 public:
  // `pieces` are by id. `vocab` is the file's list of them with their scores, still as JSON.
  //
  // If `drops_spaces`, plain spaces only part words, as after WhitespaceSplit. If not, each run of
  // them is one U+2581. Either way a word that does not start with one gets it.
  JsonUnigram(std::vector<std::string> pieces, std::string_view vocab, int32_t unknown_id,
              bool drops_spaces);

  void MarkWords(std::string_view text, uint8_t* starts) override;
  const Path& Find(std::string_view word, float start_score) override;

 private:
  // The last step of the best path that ends at one byte.
  struct Step {
    double score;
    int32_t id;
    uint32_t size;
  };

  void AppendBestPath(std::string_view word);

  Trie pieces_;
  std::vector<double> piece_scores_;
  int32_t unknown_id_;
  double unknown_score_;
  bool drops_spaces_;

  std::string marked_;
  std::vector<Step> steps_;
};

}  // namespace prep
