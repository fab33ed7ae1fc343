#pragma once

#include <stdexcept>

namespace prep {

// A model or a text that the core cannot treat exactly. The caller then asks the library.
class Unsupported : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

inline void Require(bool condition, const char* otherwise) {
  if (!condition) throw Unsupported(otherwise);
}

}  // namespace prep
