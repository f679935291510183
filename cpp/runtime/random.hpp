// Counter-based random numbers: a value depends on a key, a stream and a position, never on
// threads or on the standard library. The mixing function is SplitMix64's.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace dppcoreset {

using Key = std::uint64_t;

class Random {
 public:
  explicit Random(Key key, std::uint64_t stream = 0) : state_(mix(key + mix(stream + kStep))) {}

  Key key() { return mix(state_ += kStep); }
  // Uniform on [0, 1).
  double uniform() { return static_cast<double>(static_cast<std::int64_t>(key() >> 11)) * 0x1p-53; }
  std::ptrdiff_t below(std::ptrdiff_t n) {
    return static_cast<std::ptrdiff_t>(uniform() * static_cast<double>(n));
  }
  std::vector<std::ptrdiff_t> permutation(std::ptrdiff_t n) {
    std::vector<std::ptrdiff_t> order(n);
    for (std::ptrdiff_t i = 0; i < n; ++i) {
      order[i] = i;
      std::swap(order[i], order[below(i + 1)]);
    }
    return order;
  }

 private:
  static constexpr std::uint64_t kStep = 0x9e3779b97f4a7c15;

  static std::uint64_t mix(std::uint64_t z) {
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
  }

  std::uint64_t state_;
};

}  // namespace dppcoreset
