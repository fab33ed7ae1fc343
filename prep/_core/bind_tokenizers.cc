// Binds the encoders.
#include <pybind11/functional.h>

#include "bindings.h"
#include "bpe.h"
#include "encoder.h"

namespace prep {
namespace {

std::unique_ptr<Encoder> OpenEncoder(const py::bytes& model) {
  const std::string_view file = model;
  return WithoutGil([&] { return std::make_unique<Encoder>(ReadModel(file)); });
}

py::tuple ToFlatIds(Encoded& encoded) {
  std::vector<int64_t> offsets(encoded.offsets.begin(), encoded.offsets.end());
  return py::make_tuple(ToArray(encoded.ids, {encoded.ids.size()}),
                        ToArray(offsets, {offsets.size()}));
}

py::tuple Encode(Encoder& encoder, const py::object& texts) {
  const TextViews held(texts);
  Encoded encoded = WithoutGil([&] { return encoder.Encode(held.views()); });
  return ToFlatIds(encoded);
}

// It keeps the GIL, which guards the encoder's tables, and which a new character needs.
py::tuple EncodeBpe(BpeEncoder& encoder, const py::object& texts) {
  const TextViews held(texts);
  Encoded encoded;
  for (std::string_view text : held.views()) {
    encoder.Encode(text, encoded.ids);
    encoded.offsets.push_back(encoded.ids.size());
  }
  return ToFlatIds(encoded);
}

py::tuple Measure(Encoder& encoder, const py::str& text) {
  auto [ids, unknown_bytes] = WithoutGil([&, view = Utf8(text)] { return encoder.Measure(view); });
  return py::make_tuple(ToArray(ids, {ids.size()}), unknown_bytes);
}

}  // namespace

void BindTokenizers(py::module_& module) {
  py::class_<Encoder>(module, "Encoder")
      .def(py::init(&OpenEncoder))
      .def("encode", &Encode)
      .def("measure", &Measure);
  py::class_<BpeEncoder>(module, "BpeEncoder")
      .def(py::init<const std::array<int32_t, 256>&, const std::vector<BpeEncoder::Merge>&,
                    std::function<int(uint32_t)>>())
      .def("encode", &EncodeBpe);
}

}  // namespace prep
