// Binds what reads stored rows at random, and masks them.
#include <algorithm>
#include <string>

#include "bindings.h"
#include "example_parser.h"
#include "masker.h"
#include "parquet_pages.h"

namespace prep {
namespace {

// `features` has each one's `Feature`, a tuple that opens with its dtype and its size.
py::dict ParseExamples(const std::vector<py::bytes>& records, const py::dict& features) {
  py::dict columns;
  std::vector<ParsedFeature> parsed;
  for (const auto& [name, description] : features) {
    const auto fields = description.cast<py::tuple>();
    ParsedFeature feature = {std::string(Utf8(name)), fields[1].cast<size_t>(), nullptr, nullptr};
    if (Utf8(fields[0]) == "float32") {
      Array<float> column({records.size(), feature.size});
      feature.floats = column.mutable_data();
      columns[name] = column;
    } else {
      Array<int64_t> column({records.size(), feature.size});
      feature.integers = column.mutable_data();
      columns[name] = column;
    }
    parsed.push_back(std::move(feature));
  }
  const std::vector<std::string_view> views(records.begin(), records.end());
  WithoutGil([&] {
    for (size_t row = 0; row < views.size(); ++row) ParseExample(views[row], parsed, row);
  });
  return columns;
}

// Adds a feature [rows, size] of zeros to a batch, and returns its values.
template <typename Value>
Value* AddZeros(py::dict& batch, const char* name, size_t rows, size_t size) {
  Array<Value> column({rows, size});
  batch[name] = column;
  std::fill_n(column.mutable_data(), rows * size, Value{0});
  return column.mutable_data();
}

py::dict MaskEachRow(const Masker& masker, const Ids& rows, uint64_t seed,
                     const std::vector<uint64_t>& keys) {
  const size_t count = keys.size();
  const size_t length = masker.settings().length;
  const size_t slots = masker.settings().predictions;
  if (rows.ndim() != 2 || py::len(rows) != count || static_cast<size_t>(rows.shape(1)) != length) {
    throw py::value_error("each key needs a row of the masker's length");
  }
  py::dict batch;
  auto* const input_ids = AddZeros<int32_t>(batch, "input_ids", count, length);
  auto* const input_mask = AddZeros<int32_t>(batch, "input_mask", count, length);
  AddZeros<int32_t>(batch, "segment_ids", count, length);
  auto* const positions = AddZeros<int32_t>(batch, "masked_lm_positions", count, slots);
  auto* const targets = AddZeros<int32_t>(batch, "masked_lm_ids", count, slots);
  auto* const weights = AddZeros<float>(batch, "masked_lm_weights", count, slots);
  AddZeros<int32_t>(batch, "next_sentence_labels", count, 1);
  WithoutGil([&, ids = rows.data()] {
    for (size_t row = 0; row < count; ++row) {
      const MaskedBatch masked = masker.Mask(ids + row * length, 1, seed, keys[row]);
      std::copy_n(masked.input_ids.data(), length, input_ids + row * length);
      std::fill_n(input_mask + row * length, masked.input_mask[0], 1);
      std::copy_n(masked.masked_lm_positions.data(), slots, positions + row * slots);
      std::copy_n(masked.masked_lm_ids.data(), slots, targets + row * slots);
      std::fill_n(weights + row * slots, masked.masked_lm_weights[0], 1.0f);
    }
  });
  return batch;
}

}  // namespace

void BindLoader(py::module_& module) {
  module.def("parse_examples", &ParseExamples);
  module.def("find_pages", &FindPages);
  module.def("mask_each_row", &MaskEachRow);
}

}  // namespace prep
