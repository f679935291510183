// The core works on blocks of 16 rows. A block is an array of lanes, one lane per column, so
// that arithmetic vectorises across rows and a row's result never depends on its neighbours.
#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <optional>
#include <stdexcept>
#include <tuple>
#include <utility>
#include <vector>

namespace dppcoreset {

using Index = Eigen::Index;
using Matrix = Eigen::MatrixXd;
using Vector = Eigen::VectorXd;
using RowMatrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using Indices = Eigen::Matrix<Index, Eigen::Dynamic, 1>;
using IndexMatrix = Eigen::Matrix<Index, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using SignBits = Eigen::Matrix<std::uint32_t, Eigen::Dynamic, 1>;
using Labels = Eigen::Matrix<std::int32_t, Eigen::Dynamic, 1>;

// Arrays that the caller owns.
template <class T>
using In = Eigen::Ref<const T>;
template <class T>
using Out = Eigen::Ref<T>;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

constexpr Index kBlockRows = 16;
template <class T>
using LaneOf = Eigen::Array<T, kBlockRows, 1>;
using Lane = LaneOf<double>;
using Codes = LaneOf<std::int32_t>;
using Block = std::vector<Lane>;

class Features;

// Up to kBlockRows rows: first, first + 1, ..., or those at these positions of `list`.
struct Selection {
  Index first;
  Index count;
  const Index* list = nullptr;
  // Features whose block for these rows is at hand, so that it need not be filled again.
  const Features* known = nullptr;
  const Lane* known_block = nullptr;

  // A short block is padded with its last row.
  Index operator[](Index lane) const {
    const Index position = first + std::min(lane, count - 1);
    return list ? list[position] : position;
  }
  bool is_full_run() const { return !list && count == kBlockRows; }
};

// An array that the caller owns, or may leave out.
template <class T>
struct OptionalArray {
  T* data = nullptr;
  Index size = 0;

  explicit operator bool() const { return data != nullptr; }
  bool fits(Index n) const { return !data || size == n; }
  auto values() const { return Eigen::Map<const Vector>(data, size); }
};
// Without weights, every weight is 1.
using Weights = OptionalArray<const double>;

// The selected rows' weights, with 0 for padding.
inline Lane weights_of(Weights weights, const Selection& rows) {
  if (rows.is_full_run()) {
    return weights ? Lane(Lane::Map(weights.data + rows.first)) : Lane(Lane::Ones());
  }
  Lane lane = Lane::Zero();
  for (Index i = 0; i < rows.count; ++i) lane[i] = weights ? weights.data[rows[i]] : 1.0;
  return lane;
}

inline auto row_of(const Lane* block, Index row, Index cols) {
  return Vector::Map(block->data() + row, cols, Eigen::InnerStride<kBlockRows>());
}

// Single precision serves only for scores and geometry. Values saturate, so that squares stay
// finite.
constexpr double kFarthest = 1e18;

// The lanes in precision T. Doubles stay where they are, and floats are written to `room`.
template <class T>
const LaneOf<T>* in_precision(const Lane* block, Index cols, Lane* room) {
  if constexpr (std::is_same_v<T, double>) {
    return block;
  } else {
    auto* narrow = reinterpret_cast<LaneOf<T>*>(room);
    for (Index j = 0; j < cols; ++j) narrow[j] = block[j].min(kFarthest).max(-kFarthest).cast<T>();
    return narrow;
  }
}

// Writes one value per selected row, at the selection's positions.
template <class Values, class T>
void store(const Values& values, const Selection& rows, T* out) {
  const typename Values::PlainObject lane = values;
  if (rows.count == kBlockRows) {
    for (Index i = 0; i < kBlockRows; ++i) out[rows.first + i] = static_cast<T>(lane[i]);
  } else {
    for (Index i = 0; i < rows.count; ++i) out[rows.first + i] = static_cast<T>(lane[i]);
  }
}

// Eigen's own sum starts at the first aligned address, so its rounding would vary between runs.
inline double sum_of(const double* values, Index count) {
  Lane sums = Lane::Zero();
  Index i = 0;
  for (; i + kBlockRows <= count; i += kBlockRows) sums += Eigen::Map<const Lane>(values + i);
  double sum = sums.sum();
  for (; i < count; ++i) sum += values[i];
  return sum;
}

constexpr Index ceil_div(Index a, Index b) { return (a + b - 1) / b; }
constexpr Index round_up(Index a, Index b) { return ceil_div(a, b) * b; }

inline void require(bool condition, const char* message) {
  if (!condition) throw std::invalid_argument(message);
}

inline void require_weights(Weights weights, Index n) {
  require(weights.fits(n), "there must be one weight per row");
}

template <class Array>
void require_range(const Array& values, Index end) {
  require(values.size() == 0 || (values.minCoeff() >= 0 && values.maxCoeff() < end),
          "an index is out of range");
}

// `ends` must cut n items into consecutive ranges.
inline void require_ranges(const In<Indices>& ends, Index n) {
  require(ends.size() > 0 && ends[0] >= 0 && std::is_sorted(ends.begin(), ends.end()) &&
              ends[ends.size() - 1] == n,
          "the ranges must cover the rows");
}

}  // namespace dppcoreset
