// The module prep._core.native. native.pyi gives its types. Long work runs without the GIL.
#include <pybind11/functional.h>
#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <algorithm>
#include <memory>
#include <tuple>
#include <utility>

#include "bpe.h"
#include "cuts.h"
#include "digests.h"
#include "encoder.h"
#include "examples.h"
#include "masker.h"
#include "ngrams.h"
#include "unsupported.h"
#include "vectors.h"
#include "words.h"

namespace py = pybind11;

namespace prep {
namespace {

template <typename Value>
using Array = py::array_t<Value, py::array::c_style | py::array::forcecast>;
using Ids = Array<int32_t>;

template <typename Work>
auto WithoutGil(Work work) {
  const py::gil_scoped_release released;
  return work();
}

// An array that takes the values over, with no copy.
template <typename Value>
Array<Value> ToArray(std::vector<Value>& values, std::vector<size_t> shape) {
  auto owned = std::make_unique<std::vector<Value>>(std::move(values));
  const py::capsule owner(owned.get(),
                          [](void* held) { delete static_cast<std::vector<Value>*>(held); });
  return Array<Value>(shape, owned.release()->data(), owner);
}

bool HasShape(const Ids& array, const std::vector<size_t>& shape) {
  return std::vector<size_t>(array.shape(), array.shape() + array.ndim()) == shape;
}

std::unique_ptr<Encoder> OpenEncoder(const py::bytes& model) {
  const std::string_view file = model;
  return WithoutGil([&] { return std::make_unique<Encoder>(ReadModel(file)); });
}

// It lives as long as the string.
std::string_view Utf8(py::handle text) {
  Py_ssize_t size = 0;
  const char* bytes = PyUnicode_AsUTF8AndSize(text.ptr(), &size);
  if (bytes == nullptr) throw py::error_already_set();
  return {bytes, static_cast<size_t>(size)};
}

py::tuple Encode(Encoder& encoder, const py::list& texts) {
  const py::tuple held(texts);  // Another thread could empty the list.
  std::vector<std::string_view> views;
  for (py::handle text : held) views.push_back(Utf8(text));
  Encoded encoded = WithoutGil([&] { return encoder.Encode(views); });
  return py::make_tuple(ToArray(encoded.ids, {encoded.ids.size()}), encoded.offsets);
}

// It keeps the GIL, which guards the encoder's tables, and which a new character needs.
py::tuple EncodeBpe(BpeEncoder& encoder, const py::list& texts) {
  std::vector<int32_t> ids;
  std::vector<size_t> offsets = {0};
  for (py::handle text : py::tuple(texts)) {
    encoder.Encode(Utf8(text), ids);
    offsets.push_back(ids.size());
  }
  return py::make_tuple(ToArray(ids, {ids.size()}), offsets);
}

py::tuple Measure(Encoder& encoder, const py::str& text) {
  auto [ids, unknown_bytes] = WithoutGil([&, view = Utf8(text)] { return encoder.Measure(view); });
  return py::make_tuple(ToArray(ids, {ids.size()}), unknown_bytes);
}

Masker MakeMasker(size_t length, size_t predictions, double probability, bool whole_words,
                  bool spans, size_t draws, size_t max_whole_word_pieces, size_t rounds,
                  float span_end_probability, const py::bytes& traits_by_id, int32_t mask_id) {
  const MaskSettings settings = {
      length, predictions,           probability, whole_words,         spans,
      draws,  max_whole_word_pieces, rounds,      span_end_probability};
  return Masker(settings, traits_by_id, mask_id);
}

py::dict Mask(const Masker& masker, const Ids& rows, int64_t seed, int64_t key) {
  const size_t count = py::len(rows);
  const size_t length = masker.settings().length;
  const size_t predictions = masker.settings().predictions;
  if (!HasShape(rows, {count, length})) throw py::value_error("the rows are of another length");
  MaskedBatch batch = WithoutGil([&, ids = rows.data()] {
    return masker.Mask(ids, count, static_cast<uint64_t>(seed), static_cast<uint64_t>(key));
  });
  py::dict features;
  features["input_ids"] = ToArray(batch.input_ids, {count, length});
  features["input_mask"] = ToArray(batch.input_mask, {count});
  features["masked_lm_positions"] = ToArray(batch.masked_lm_positions, {count, predictions});
  features["masked_lm_ids"] = ToArray(batch.masked_lm_ids, {count, predictions});
  features["masked_lm_weights"] = ToArray(batch.masked_lm_weights, {count});
  return features;
}

py::list Serialise(const std::vector<std::tuple<std::string, bool, bool, size_t, Ids>>& features) {
  const size_t records = features.empty() ? 0 : py::len(std::get<Ids>(features[0]));
  std::vector<Column> columns;
  for (const auto& [name, is_float, is_prefix_mask, size, values] : features) {
    const bool fits = is_prefix_mask ? HasShape(values, {records})
                                     : HasShape(values, {records, size}) && !is_float;
    if (!fits) throw py::value_error(name + " is of another shape");
    columns.push_back({name, is_float, is_prefix_mask, size, values.data()});
  }
  const Serialised serialised = WithoutGil([&] { return SerialiseExamples(columns, records); });
  py::list examples(records);
  for (size_t record = 0; record < records; ++record) {
    const size_t start = serialised.offsets[record];
    examples[record] = py::bytes(&serialised.bytes[start], serialised.offsets[record + 1] - start);
  }
  return examples;
}

std::vector<size_t> CutRows(const Ids& ids, size_t capacity, size_t reach, int32_t separator,
                            const py::bytes& traits_by_id, const py::bytes& quality) {
  const CutRule rule = {capacity, reach, separator, traits_by_id, quality};
  const auto size = static_cast<size_t>(ids.size());
  return WithoutGil([&, data = ids.data()] { return RowEnds(data, size, rule); });
}

std::vector<size_t> CountRepeats(const py::list& texts, size_t max_top_n, size_t max_n) {
  std::vector<Word> words;
  words.reserve(texts.size());
  for (py::handle text : texts) {
    const std::string_view bytes = Utf8(text);  // It raises for what is no string.
    words.push_back({bytes, static_cast<size_t>(PyUnicode_GET_LENGTH(text.ptr()))});
  }
  return RepeatedCharacters(words, max_top_n, max_n);
}

py::tuple HashTexts(const Array<uint32_t>& code_points, const Array<uint8_t>& flags,
                    const std::vector<size_t>& text_starts) {
  const auto size = static_cast<size_t>(std::min(code_points.size(), flags.size()));
  std::vector<uint64_t> hashes;
  std::vector<int64_t> bounds = {0};
  WithoutGil([&, characters = code_points.data(), kinds = flags.data()] {
    for (size_t text = 1; text < text_starts.size(); ++text) {
      const size_t end = std::min(text_starts[text], size);
      const size_t start = std::min(text_starts[text - 1], end);
      HashWords(characters + start, kinds + start, end - start, hashes);
      bounds.push_back(static_cast<int64_t>(hashes.size()));
    }
  });
  return py::make_tuple(ToArray(hashes, {hashes.size()}), ToArray(bounds, {bounds.size()}));
}

Array<uint32_t> MinHashTexts(const Array<uint64_t>& shingles, const std::vector<size_t>& starts,
                             const std::vector<size_t>& ends, const Array<uint32_t>& multipliers,
                             const Array<uint32_t>& offsets) {
  const auto count = static_cast<size_t>(std::min(multipliers.size(), offsets.size()));
  const Orderings orderings = {multipliers.data(), offsets.data(), count};
  const auto size = static_cast<size_t>(shingles.size());
  std::vector<uint32_t> least(starts.size() * count, UINT32_MAX);
  WithoutGil([&, hashes = shingles.data()] {
    for (size_t text = 0; text < starts.size(); ++text) {
      const size_t end = std::min(ends.at(text), size);
      const size_t start = std::min(starts[text], end);
      MinHash(hashes + start, end - start, orderings, least.data() + text * count);
    }
  });
  return ToArray(least, {starts.size(), count});
}

// Python's own copy of a string in UTF-8 is then there for the encoder.
py::bytes DigestTexts(const py::list& texts, uint64_t seed) {
  static const bool has_instructions = HasSha256Instructions();
  if (!has_instructions) throw Unsupported("this processor has no instructions for SHA-256");
  std::array<char, sizeof seed> prefix;
  for (size_t at = prefix.size(); at-- > 0; seed >>= 8) prefix[at] = static_cast<char>(seed);
  std::string digests;
  for (py::handle text : texts) {
    const auto digest = Digest({prefix.data(), prefix.size()}, Utf8(text));
    digests.append(reinterpret_cast<const char*>(digest.data()), digest.size());
  }
  return digests;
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
}  // namespace prep

PYBIND11_MODULE(native, module) {
  using namespace prep;
  using namespace py::literals;

  module.attr("SOURCE_DIGEST") = PREP_SOURCE_DIGEST;
  py::register_exception<Unsupported>(module, "Unsupported");
  py::class_<Encoder>(module, "Encoder")
      .def(py::init(&OpenEncoder))
      .def("encode", &Encode)
      .def("measure", &Measure);
  py::class_<BpeEncoder>(module, "BpeEncoder")
      .def(py::init<const std::array<int32_t, 256>&, const std::vector<BpeEncoder::Merge>&,
                    std::function<int(uint32_t)>>())
      .def("encode", &EncodeBpe);
  py::class_<Masker>(module, "Masker")
      .def(py::init(&MakeMasker), py::kw_only(), "length"_a, "predictions"_a, "probability"_a,
           "whole_words"_a, "spans"_a, "draws"_a, "max_whole_word_pieces"_a, "rounds"_a,
           "span_end_probability"_a, "traits_by_id"_a, "mask_id"_a)
      .def("mask", &Mask);
  module.def("serialise", &Serialise);
  module.def("row_ends", &CutRows);
  module.def("repeated_characters", &CountRepeats);
  module.def("hash_words", &HashTexts);
  module.def("min_hashes", &MinHashTexts);
  module.def("digests", &DigestTexts);
  module.def("count_newlines", &CountNewlines);
  module.def("use_vectors", [](bool wanted) { return uses_avx2 = wanted && HasAvx2(); });
}
