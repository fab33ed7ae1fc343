// Walks the page headers of a column of one of our Parquet shards.
#pragma once

#include <cstdint>
#include <string_view>
#include <tuple>
#include <vector>

namespace prep {

// As `Page` in prep/formats/parquet_pages.py: its start and end in the column, its size once
// decompressed, its checksum, the number of values before it, and the number in it.
using Page = std::tuple<size_t, size_t, int64_t, int64_t, int64_t, int64_t>;

// The pages that hold the values [start, end). There are none unless the column is just plain
// pages, with `total` values in all. The twin of `portable_find_pages`.
std::vector<Page> FindPages(std::string_view column, int64_t start, int64_t end, int64_t total);

}  // namespace prep
