// Parses `tf.train.Example`s of numbers, in the one layout that we write.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace prep {

// A feature of a fixed size, and where its values go. Just one of the two arrays is set.
struct ParsedFeature {
  std::string name;
  size_t size;
  int64_t* integers;  // [records, size]
  float* floats;      // [records, size]
};

// Fills row `row` of each feature. Throws `Unsupported` unless the record holds exactly these
// features, in this order, each as one packed list. The twin in
// prep/formats/examples/example_parser.py reads any other layout, and names any fault.
void ParseExample(std::string_view record, const std::vector<ParsedFeature>& features, size_t row);

}  // namespace prep
