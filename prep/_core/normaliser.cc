#include "normaliser.h"

#include <utility>
#include <vector>

namespace prep {

void AppendWithPlainSpaces(std::string_view text, std::string& out) {
  for (size_t mark; (mark = text.find(kSpaceMark)) < text.size();) {
    out.append(text.substr(0, mark)).push_back(' ');
    text.remove_prefix(mark + kSpaceMark.size());
  }
  out.append(text);
}

std::string WithPlainSpaces(std::string_view text) {
  std::string plain;
  AppendWithPlainSpaces(text, plain);
  return plain;
}

Normaliser::Normaliser(const Model& model)
    : rules_(model.character_map),
      adds_space_(model.add_dummy_prefix),
      removes_spaces_(model.remove_extra_whitespaces) {
  std::vector<Trie::Key> user_defined;
  for (const Piece& piece : model.pieces) {
    if (piece.type != PieceType::kUserDefined) continue;
    user_defined.push_back({std::string(piece.text), 0, 0});
    may_change_.AddOpenings(piece.text);
  }
  user_defined_ = Trie(std::move(user_defined));

  may_change_.AddOpenings(kSpaceMark);
  if (removes_spaces_) may_change_.AddOpenings("  ");
  for (size_t pair = 0; pair < kByteValues * kByteValues; ++pair) {
    const auto first = static_cast<uint8_t>(pair / kByteValues);
    const auto second = static_cast<uint8_t>(pair % kByteValues);
    if (!IsContinuation(first) && rules_.MayMatch(first, second)) may_change_.Add(first, second);
  }
}

// So many bytes are sure to stay as they are. They are whole characters, and never the last one.
size_t Normaliser::UnchangedPrefix(std::string_view text) const {
  size_t size = may_change_.Find(text);
  while (size > 0 && IsContinuation(Byte(text[size]))) --size;
  return size;
}

Rule Normaliser::RuleFor(std::string_view text) const {
  size_t kept = user_defined_.LongestPrefix(text, kMaxUserDefinedMatches).size;
  if (kept == 0) {
    if (const std::optional<Rule> rule = rules_.Find(text)) return *rule;
    kept = CharacterSize(Byte(text[0]));
  }
  return {kept, text.substr(0, kept)};
}

void Normaliser::Normalise(std::string_view text, std::string& normalised,
                           std::vector<size_t>* origins) const {
  std::string_view rest = text;
  while (removes_spaces_ && !rest.empty()) {
    const Rule rule = RuleFor(rest);
    if (rule.replacement != " ") break;
    rest.remove_prefix(rule.size);
  }
  normalised.assign(adds_space_ && !rest.empty() ? " " : "");
  if (origins) origins->assign(normalised.size(), text.size() - rest.size());

  bool skips_spaces = removes_spaces_;  // A U+2581 of the text's own does not set this.
  while (!rest.empty()) {
    const size_t unchanged =
        origins || (skips_spaces && rest[0] == ' ') ? 0 : UnchangedPrefix(rest);
    if (unchanged > 0) {
      normalised.append(rest.substr(0, unchanged));
      skips_spaces = removes_spaces_ && normalised.back() == ' ';
      rest.remove_prefix(unchanged);
    }

    auto [size, replacement] = RuleFor(rest);
    while (skips_spaces && StartsWith(replacement, " ")) replacement.remove_prefix(1);
    if (!replacement.empty()) {
      AppendWithPlainSpaces(replacement, normalised);
      skips_spaces = removes_spaces_ && replacement.back() == ' ';
    }
    if (origins) origins->resize(normalised.size(), text.size() - rest.size());
    rest.remove_prefix(size);
  }
  if (origins) origins->push_back(text.size());
  while (removes_spaces_ && !normalised.empty() && normalised.back() == ' ') normalised.pop_back();
}

}  // namespace prep
