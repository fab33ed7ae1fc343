#include "c4.h"

#include <algorithm>

namespace prep {
namespace {

constexpr uint32_t kFiller = 1;  // The bits of the phrases.
constexpr uint32_t kScript = 2;
constexpr uint32_t kNotices = ~(kFiller | kScript);
constexpr size_t kMaxMarks = 3;  // On each side of the spaces between two sentences.

bool IsWithin(size_t count, Bounds bounds) {
  const auto value = static_cast<double>(count);
  return bounds.first <= value && value <= bounds.second;
}

// Unlike `find`, it reads many characters at a time.
bool Contains(Text text, char32_t wanted) {
  uint32_t is_found = 0;
  for (const char32_t character : text) is_found |= character == wanted;
  return is_found;
}

bool HasFitWords(const Characters& characters, Text line, const LineRules& rules) {
  // In most lines no word can be too long, so the first few words settle it.
  const bool may_stop = IsWithin(0, rules.longest_word) &&
                        IsWithin(line.size(), rules.longest_word) &&
                        static_cast<double>(line.size()) <= rules.word_count.second;
  size_t words = 0;
  size_t longest = 0;
  for (size_t start = 0; start < line.size();) {
    const size_t end = characters.Find(line, start, kWhiteSpace);
    longest = std::max(longest, end - start);
    if (IsWithin(++words, rules.word_count) && may_stop) return true;
    start = characters.Skip(line, end, kWhiteSpace);
  }
  return IsWithin(words, rules.word_count) && IsWithin(longest, rules.longest_word);
}

// The size of the citation mark that starts with the bracket at `start`, or 0 if there is none.
size_t CitationSize(const Characters& characters, Text line, size_t start) {
  for (const Text mark : {Text(U"[edit]"), Text(U"[citation needed]")}) {
    if (HasAt(line, start, mark)) return mark.size();
  }
  const size_t end = characters.Skip(line, start + 1, kDecimal);
  return HasAt(line, end, U"]") ? end + 1 - start : 0;
}

// The result is the line itself, or else lies in `buffer`.
Text WithoutCitations(const Characters& characters, Text line, std::u32string& buffer) {
  if (!Contains(line, '[')) return line;
  buffer.clear();
  size_t copied = 0;
  for (size_t at = 0; (at = line.find('[', at)) != Text::npos; ++at) {
    if (const size_t size = CitationSize(characters, line, at)) {
      buffer += line.substr(copied, at - copied);
      copied = at + size;
    }
  }
  return buffer += line.substr(copied);
}

bool HasFullStop(Text line) {
  return Text(U".?!\"'").find(line.back()) != Text::npos && !EndsWith(line, U"...");
}

// Whether the dot at this place ends an initial or a title, as in "J." or "Mrs."
bool EndsAbbreviation(const Characters& characters, Text line, size_t dot) {
  size_t start = dot;
  while (start > 0 && dot - start <= 3 && characters.Is(line[start - 1], kWordCharacter)) --start;
  const Text word = line.substr(start, dot - start);
  if (word.size() == 1) return word[0] >= 'A' && word[0] <= 'Z';
  return word == U"Mr" || word == U"Dr" || word == U"Mrs";
}

size_t CountSentences(const Characters& characters, Text line) {
  const auto skip_marks = [&](size_t at) {
    return characters.Find(line.substr(0, at + kMaxMarks), at, kWordCharacter | kWhiteSpace);
  };
  size_t sentences = 1;
  for (size_t at = 0; at < line.size(); ++at) {
    if (line[at] != '.' && line[at] != '!' && line[at] != '?') continue;
    const size_t spaces = skip_marks(at + 1);
    const size_t after = std::min(line.find_first_not_of(' ', spaces), line.size());
    const size_t next = skip_marks(after);
    if (after == spaces || !characters.IsAt(line, next, kWordCharacter)) continue;
    if (line[at] == '.' && EndsAbbreviation(characters, line, at)) continue;
    ++sentences;
    at = next;
  }
  return sentences;
}

}  // namespace

CleanedPage CleanPage(const Characters& characters, Text text, bool is_english,
                      const LineRules& rules, const Phrases& phrases) {
  CleanedPage page = {};
  page.lines.reserve(text.size() + 1);
  std::u32string buffer;
  for (size_t start = 0, end; start < text.size(); start = end + 1) {
    end = characters.Find(text, start, kLineBreak);
    const Text whole = characters.Strip(text.substr(start, end - start), kWhiteSpace);
    const Text line = WithoutCitations(characters, whole, buffer);
    if (line.empty()) continue;
    if (is_english && rules.needs_full_stop && !HasFullStop(line)) continue;
    if (is_english && !HasFitWords(characters, whole, rules)) continue;

    const uint32_t found = phrases.Within(characters, line);
    page.lorem_ipsum_lines += (found & kFiller) != 0;
    if (found & kScript) continue;
    if (Contains(line, '{')) {
      ++page.curly_bracket_lines;
      page.has_curly_bracket_first |= page.lorem_ipsum_lines == 0;
    }
    if (is_english && (found & kNotices)) continue;
    page.sentences += CountSentences(characters, line);
    page.lines.append(line).push_back('\n');
  }
  return page;
}

}  // namespace prep
