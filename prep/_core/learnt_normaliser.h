#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "bytes.h"

namespace prep {

// Normalises as a library does, by asking it once about each character and keeping the answer. So
// it has no Unicode tables that could differ from the library's.
//
// Some characters, such as combining accents, depend on their neighbours. A text is cut only
// between two characters that do not, and the library is asked about each cluster that this leaves:
//
//   "cafe\u0301s."  ->  "c", "a", "f", "e\u0301s", "."
class LearntNormaliser {
 public:
  using Rewrite = std::function<std::string(const std::string&)>;
  using IsDependent = std::function<bool(const std::string&)>;

  LearntNormaliser(Rewrite rewrite, IsDependent is_dependent);

  // Replaces the content of `normalised`. `text` is valid UTF-8.
  void Normalise(std::string_view text, std::string& normalised);

 private:
  enum State : uint8_t { kNotAsked, kIndependent, kDependent };

  struct Answer {
    uint32_t start = 0;  // In `replacements_`.
    uint16_t size = 0;
    State state = kNotAsked;
  };

  Answer AnswerFor(std::string_view character);
  Answer Ask(const std::string& character);
  size_t ClusterEnd(std::string_view text, size_t at);
  const std::string& RewriteCluster(std::string_view cluster);

  Rewrite rewrite_;
  IsDependent is_dependent_;
  // For an independent ASCII byte that becomes one ASCII byte, that byte. For any other, 0x80.
  std::array<uint8_t, kByteValues> simple_bytes_;
  std::vector<Answer> answers_;  // By code point.
  std::string replacements_;
  std::unordered_map<std::string, std::string> clusters_;
  size_t cluster_bytes_ = 0;
};

}  // namespace prep
