#include "learnt_normaliser.h"

#include <cstring>
#include <utility>

#include "unsupported.h"

namespace prep {
namespace {

constexpr uint8_t kNotSimple = 0x80;
constexpr size_t kStride = 8;  // So many bytes are looked up, or copied, at once.
constexpr size_t kMaxClusterBytes = 16 << 20;
constexpr size_t kBytesPerCluster = 100;  // What the map takes, beside the text.

}  // namespace

LearntNormaliser::LearntNormaliser(Rewrite rewrite, IsDependent is_dependent)
    : rewrite_(std::move(rewrite)),
      is_dependent_(std::move(is_dependent)),
      replacements_(kStride, 0) {
  simple_bytes_.fill(kNotSimple);
  for (uint8_t byte = 0; byte < kNotSimple; ++byte) {
    const Answer answer = AnswerFor(std::string(1, static_cast<char>(byte)));
    if (answer.state == kIndependent && answer.size == 1) {
      simple_bytes_[byte] = Byte(replacements_[answer.start]);
    }
  }
}

inline LearntNormaliser::Answer LearntNormaliser::AnswerFor(std::string_view character) {
  const uint32_t code_point = CodePoint(character);
  if (code_point >= answers_.size()) answers_.resize(code_point + 1);
  if (answers_[code_point].state == kNotAsked) answers_[code_point] = Ask(std::string(character));
  return answers_[code_point];
}

LearntNormaliser::Answer LearntNormaliser::Ask(const std::string& character) {
  if (is_dependent_(character)) return {0, 0, kDependent};
  const std::string replacement = rewrite_(character);
  if (replacement.empty()) return {0, 0, kDependent};  // Without it, its neighbours meet.
  Require(replacement.size() <= UINT16_MAX, "a replacement is too long");
  const size_t start = replacements_.size() - kStride;  // They stay padded.
  Require(start <= UINT32_MAX, "the replacements are too long");
  replacements_.insert(start, replacement);
  return {static_cast<uint32_t>(start), static_cast<uint16_t>(replacement.size()), kIndependent};
}

// The first place after the dependent character at `at` that lies between two independent ones.
size_t LearntNormaliser::ClusterEnd(std::string_view text, size_t at) {
  for (bool follows_dependent = true; at < text.size();) {
    const std::string_view character = CharacterAt(text, at);
    const bool is_dependent = AnswerFor(character).state == kDependent;
    if (!is_dependent && !follows_dependent) break;
    follows_dependent = is_dependent;
    at += character.size();
  }
  return at;
}

const std::string& LearntNormaliser::RewriteCluster(std::string_view cluster) {
  std::string key(cluster);
  if (const auto known = clusters_.find(key); known != clusters_.end()) return known->second;
  if (cluster_bytes_ > kMaxClusterBytes) {
    clusters_.clear();
    cluster_bytes_ = 0;
  }
  std::string replacement = rewrite_(key);
  cluster_bytes_ += key.size() + replacement.size() + kBytesPerCluster;
  return clusters_[std::move(key)] = std::move(replacement);
}

void LearntNormaliser::Normalise(std::string_view text, std::string& normalised) {
  // There is always room for the rest of the text at its present size, and for a stride more.
  normalised.resize(text.size() + kStride);
  size_t size = 0;
  for (size_t at = 0; at < text.size();) {
    char* const out = normalised.data();
    if (Byte(text[at]) < kNotSimple) {
      for (; at + kStride <= text.size(); at += kStride, size += kStride) {
        uint8_t all_bits = 0;
        for (size_t step = 0; step < kStride; ++step) {
          const uint8_t byte = simple_bytes_[Byte(text[at + step])];
          out[size + step] = static_cast<char>(byte);
          all_bits |= byte;
        }
        if (all_bits >= kNotSimple) break;
      }
      while (at < text.size() && simple_bytes_[Byte(text[at])] < kNotSimple) {
        out[size++] = static_cast<char>(simple_bytes_[Byte(text[at++])]);
      }
      if (at == text.size()) break;
    }

    const std::string_view character = CharacterAt(text, at);
    const Answer answer = AnswerFor(character);
    if (answer.state == kIndependent && answer.size <= character.size()) {  // As nearly all are.
      std::memcpy(out + size, &replacements_[answer.start], kStride);
      size += answer.size;
      at += character.size();
      continue;
    }
    std::string_view replacement;
    if (answer.state == kIndependent) {
      replacement = std::string_view(replacements_).substr(answer.start, answer.size);
      at += character.size();
    } else {
      size_t start = at;
      if (at > 0) {  // The character before it belongs to the cluster, so it is taken back.
        start = at - 1;
        while (start > 0 && IsContinuation(Byte(text[start]))) --start;
        const size_t written = AnswerFor(CharacterAt(text, start)).size;
        Require(written <= size, "a text is not UTF-8");
        size -= written;
      }
      at = ClusterEnd(text, at);
      replacement = RewriteCluster(text.substr(start, at - start));
    }
    const size_t room = size + replacement.size() + (text.size() - at) + kStride;
    if (normalised.size() < room) normalised.resize(room + room / 8);
    size += replacement.copy(&normalised[size], replacement.size());
  }
  normalised.resize(size);
}

}  // namespace prep
