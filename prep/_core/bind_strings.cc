// Binds the work on columns of bytes. prep/corpus/byte_strings.py has the twins.
#include <algorithm>

#include "bindings.h"
#include "checksums.h"

namespace prep {
namespace {

// A `ByteStrings`: its buffers, and a row (buffer, start, end) for each string. The views live as
// long as the list does not change, so these functions keep the GIL.
using Strings = std::pair<py::list, Array<uint64_t>>;

std::vector<std::string_view> ViewsOf(const Strings& strings) {
  const auto& [buffers, table] = strings;
  if (table.ndim() != 2 || table.shape(1) != 3) throw py::value_error("a row needs three cells");
  std::vector<std::string_view> views(static_cast<size_t>(table.shape(0)));
  const uint64_t* row = table.data();
  for (std::string_view& view : views) {
    PyObject* const buffer = PyList_GetItem(buffers.ptr(), static_cast<Py_ssize_t>(row[0]));
    char* data = nullptr;
    Py_ssize_t size = 0;
    if (!buffer || PyBytes_AsStringAndSize(buffer, &data, &size)) throw py::error_already_set();
    if (row[1] > row[2] || row[2] > static_cast<uint64_t>(size)) {
      throw py::value_error("a string is outside its buffer");
    }
    view = {data + row[1], row[2] - row[1]};
    row += 3;
  }
  return views;
}

py::list CopyStrings(const Strings& strings) {
  const std::vector<std::string_view> views = ViewsOf(strings);
  py::list copies(views.size());
  for (size_t row = 0; row < views.size(); ++row) copies[row] = py::bytes(views[row]);
  return copies;
}

py::bytes JoinRows(const std::vector<Strings>& columns) {
  std::vector<std::vector<std::string_view>> views;
  size_t size = 0;
  for (const Strings& column : columns) {
    views.push_back(ViewsOf(column));
    if (views.back().size() != views[0].size()) throw py::value_error("columns differ in length");
    for (std::string_view view : views.back()) size += view.size();
  }
  py::bytes joined(nullptr, size);
  char* out = PyBytes_AS_STRING(joined.ptr());
  for (size_t row = 0; !views.empty() && row < views[0].size(); ++row) {
    for (const auto& column : views) out = std::copy(column[row].begin(), column[row].end(), out);
  }
  return joined;
}

Array<uint32_t> ChecksumStrings(const Strings& strings) {
  std::vector<uint32_t> checksums = Checksums(ViewsOf(strings));
  return ToArray(checksums, {checksums.size()});
}

// The twin of `_entry_bounds` in prep/engine/shuffle/sorted_runs.py.
Array<int64_t> EntryBounds(const py::bytes& entries) {
  constexpr size_t kKeyBytes = 8, kHeaderBytes = 12;
  const std::string_view data = entries;
  std::vector<int64_t> bounds;
  for (size_t start = 0; start < data.size();) {
    size_t size = 0;
    for (size_t at = start + kKeyBytes; at < std::min(start + kHeaderBytes, data.size()); ++at) {
      size = size << 8 | static_cast<uint8_t>(data[at]);
    }
    const size_t end = start + kHeaderBytes + size;
    const size_t newline = data.find('\n', start + kHeaderBytes);
    if (end > data.size() || newline >= end) throw py::value_error("an entry is damaged");
    for (size_t bound : {start, newline + 1, end}) bounds.push_back(static_cast<int64_t>(bound));
    start = end;
  }
  return ToArray(bounds, {bounds.size() / 3, 3});
}

}  // namespace

void BindStrings(py::module_& module) {
  module.def("copy_strings", &CopyStrings);
  module.def("join_rows", &JoinRows);
  module.def("checksums", &ChecksumStrings);
  module.def("entry_bounds", &EntryBounds);
}

}  // namespace prep
