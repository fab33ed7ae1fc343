// The random numbers of TensorFlow's stateless ops: Philox 4x32-10 (Salmon et al. 2011).
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace prep {

// The stream of 32-bit numbers for one seed. Any number of it can be had directly.
class RandomStream {
 public:
  // Four numbers. As a seed, they are TensorFlow's two int64, each with its low half first.
  using Block = std::array<uint32_t, 4>;

  // TensorFlow scrambles the seed once, under a fixed key, into the key and the counter's top half.
  explicit RandomStream(const Block& seed) : scrambled_(Philox(seed, 0x3EC8F720, 0x02461E29)) {}

  RandomStream(uint64_t first, uint64_t second)
      : RandomStream(Block{Low(first), High(first), Low(second), High(second)}) {}

  Block BlockAt(uint64_t index) const {
    const Block counter = {Low(index), High(index), scrambled_[2], scrambled_[3]};
    return Philox(counter, scrambled_[0], scrambled_[1]);
  }

  uint32_t operator[](uint64_t index) {
    if (index / latest_.size() != latest_index_) {
      latest_index_ = index / latest_.size();
      latest_ = BlockAt(latest_index_);
    }
    return latest_[index % latest_.size()];
  }

  // In [0, 1), from the bits that fit a float's mantissa.
  float Uniform(uint64_t index) {
    constexpr uint32_t kSteps = 1 << 23;
    return static_cast<float>((*this)[index] % kSteps) / kSteps;
  }

 private:
  static uint32_t Low(uint64_t value) { return static_cast<uint32_t>(value); }
  static uint32_t High(uint64_t value) { return static_cast<uint32_t>(value >> 32); }

  static Block Philox(Block counter, uint32_t first_key, uint32_t second_key) {
    constexpr int kRounds = 10;
    constexpr uint64_t kFirstFactor = 0xD2511F53, kSecondFactor = 0xCD9E8D57;
    constexpr uint32_t kFirstKeyStep = 0x9E3779B9, kSecondKeyStep = 0xBB67AE85;
    for (int round = 0; round < kRounds; ++round) {
      const uint64_t first = kFirstFactor * counter[0];
      const uint64_t second = kSecondFactor * counter[2];
      counter = {High(second) ^ counter[1] ^ first_key, Low(second),
                 High(first) ^ counter[3] ^ second_key, Low(first)};
      first_key += kFirstKeyStep;
      second_key += kSecondKeyStep;
    }
    return counter;
  }

  Block scrambled_;
  Block latest_ = {};
  uint64_t latest_index_ = UINT64_MAX;
};

}  // namespace prep
