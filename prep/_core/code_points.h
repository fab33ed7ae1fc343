// Converts between Python's strings and `Text`.
#pragma once

#include <algorithm>
#include <memory>

#include "bindings.h"
#include "characters.h"

namespace prep {

// A copy of a string, with all its characters made known. Python keeps one, two or four bytes for
// each. Widening them costs little, and spares all other code the three cases.
class CodePoints {
 public:
  CodePoints(Characters& characters, const py::str& text)
      : size_(static_cast<size_t>(PyUnicode_GetLength(text.ptr()))), data_(new char32_t[size_]) {
    if (size_ >= UINT32_MAX) throw py::value_error("the text is too long");
    PyObject* const string = text.ptr();
    if (PyUnicode_KIND(string) == PyUnicode_1BYTE_KIND) {
      std::copy_n(PyUnicode_1BYTE_DATA(string), size_, data_.get());
      return;
    }
    if (PyUnicode_KIND(string) == PyUnicode_2BYTE_KIND) {
      std::copy_n(PyUnicode_2BYTE_DATA(string), size_, data_.get());
    } else {
      std::copy_n(PyUnicode_4BYTE_DATA(string), size_, data_.get());
    }
    for (const char32_t character : Text(*this)) characters.Learn(character);
  }

  operator Text() const { return {data_.get(), size_}; }

 private:
  size_t size_;
  std::unique_ptr<char32_t[]> data_;
};

inline py::str ToString(Text text) {
  const auto size = static_cast<Py_ssize_t>(text.size());
  PyObject* const string = PyUnicode_FromKindAndData(PyUnicode_4BYTE_KIND, text.data(), size);
  if (string == nullptr) throw py::error_already_set();
  return py::reinterpret_steal<py::str>(string);
}

}  // namespace prep
