// Binds what every build does with the text that it reads.
#include <algorithm>

#include "bindings.h"
#include "digests.h"
#include "documents.h"
#include "unsupported.h"

namespace prep {
namespace {

// Python's own copy of a string in UTF-8 is then there for the encoder.
py::bytes DigestTexts(const py::object& texts, uint64_t seed) {
  static const bool has_instructions = HasSha256Instructions();
  if (!has_instructions) throw Unsupported("this processor has no instructions for SHA-256");
  std::array<char, sizeof seed> prefix;
  for (size_t at = prefix.size(); at-- > 0; seed >>= 8) prefix[at] = static_cast<char>(seed);
  std::string digests;
  const TextViews held(texts);
  for (std::string_view text : held.views()) {
    const auto digest = Digest({prefix.data(), prefix.size()}, text);
    digests.append(reinterpret_cast<const char*>(digest.data()), digest.size());
  }
  return digests;
}

py::tuple FindDocumentsIn(const py::bytes& text, bool ends_with_line) {
  FoundDocuments found = FindDocuments(text, ends_with_line);
  const size_t count = found.starts.size();
  return py::make_tuple(ToArray(found.starts, {count}), ToArray(found.ends, {count}),
                        ToArray(found.lines, {count}), found.rest_start, found.rest_line);
}

template <typename Character>
size_t CountNewlinesIn(const Character* text, size_t size) {
  // A narrow sum fills a vector with more characters, so it is taken a stretch at a time.
  constexpr size_t kStretch = 224;
  size_t count = 0;
  for (size_t start = 0; start < size; start += kStretch) {
    const size_t end = std::min(start + kStretch, size);
    uint8_t own = 0;
    for (size_t at = start; at < end; ++at) own = static_cast<uint8_t>(own + (text[at] == '\n'));
    count += own;
  }
  return count;
}

// Python keeps a string in 1, 2 or 4 bytes a character. This is too quick to release the GIL for.
size_t CountNewlinesOf(py::handle text) {
  if (!PyUnicode_Check(text.ptr())) throw py::type_error("a text is no string");
  const size_t size = static_cast<size_t>(PyUnicode_GET_LENGTH(text.ptr()));
  const auto kind = PyUnicode_KIND(text.ptr());
  if (kind == PyUnicode_1BYTE_KIND) return CountNewlinesIn(PyUnicode_1BYTE_DATA(text.ptr()), size);
  if (kind == PyUnicode_2BYTE_KIND) return CountNewlinesIn(PyUnicode_2BYTE_DATA(text.ptr()), size);
  return CountNewlinesIn(PyUnicode_4BYTE_DATA(text.ptr()), size);
}

std::vector<size_t> CountNewlines(const py::list& texts) {
  std::vector<size_t> counts;
  counts.reserve(texts.size());
  for (py::handle text : texts) counts.push_back(CountNewlinesOf(text));
  return counts;
}

}  // namespace

void BindText(py::module_& module) {
  module.def("digests", &DigestTexts);
  module.def("find_documents", &FindDocumentsIn);
  module.def("count_newlines", &CountNewlines);
}

}  // namespace prep
