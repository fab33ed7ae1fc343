// Whether vector instructions are used. Each use has a plain twin that gives the same result.
#pragma once

#include <atomic>

namespace prep {

inline bool HasAvx2() {
#ifdef __x86_64__
  __builtin_cpu_init();
  return __builtin_cpu_supports("avx2");
#else
  return false;
#endif
}

inline std::atomic<bool> uses_avx2 = HasAvx2();  // Tests switch it off.

}  // namespace prep
