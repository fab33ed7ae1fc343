#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <new>

namespace prep {

// An allocator for a table that is read at random. With pages of the usual size, nearly every such
// read would miss the processor's cache of addresses too.
template <typename T>
struct HugePages {
  using value_type = T;
  static constexpr size_t kPageBytes = 2 << 20;

  HugePages() = default;
  template <typename Other>
  explicit HugePages(const HugePages<Other>&) {}

  T* allocate(size_t count) {
    const size_t size = (count * sizeof(T) + kPageBytes - 1) / kPageBytes * kPageBytes;
    void* memory = ::operator new (size, std::align_val_t{kPageBytes});
#ifdef MADV_HUGEPAGE
    madvise(memory, size, MADV_HUGEPAGE);  // Only a hint, so a refusal does no harm.
#endif
    return static_cast<T*>(memory);
  }

  void deallocate(T* memory, size_t) { ::operator delete (memory, std::align_val_t{kPageBytes}); }

  bool operator==(const HugePages&) const { return true; }
  bool operator!=(const HugePages&) const { return false; }
};

}  // namespace prep
