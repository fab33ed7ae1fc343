// The twin of prep/formats/examples/example_writer.py, for features that are numbers.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace prep {

// One feature of a batch of records.
struct Column {
  std::string name;
  bool is_float;        // Only a prefix mask can be.
  bool is_prefix_mask;  // Then `values` has each record's number of ones. Else it has `size` each.
  size_t size;
  const int32_t* values;  // None is negative.
};

// Record i is the bytes from offsets[i] up to offsets[i + 1].
struct Serialised {
  std::string bytes;
  std::vector<size_t> offsets = {0};
};

// A tf.train.Example for each record, with the features in this order.
Serialised SerialiseExamples(const std::vector<Column>& columns, size_t records);

}  // namespace prep
