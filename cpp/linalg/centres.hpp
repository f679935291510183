// Distances from blocks of rows to a set of centres.
#pragma once

#include <limits>

#include "runtime/simd.hpp"

namespace dppcoreset {

class Centres {
 public:
  // One centre per row. The cost of a row is its distance to the `power` 1 or 2.
  Centres(const In<RowMatrix>& centres, Index cols, int power)
      : count_(centres.rows()), cols_(cols), power_(power), panels_(centres.transpose()) {
    require(count_ > 0 && centres.cols() == cols, "centres must have the columns of the rows");
    require(power == 1 || power == 2, "the power must be 1 or 2");
  }

  Index count() const { return count_; }
  double row_work() const { return static_cast<double>(count_ * (cols_ + 3)); }

  // The least cost of each row, and the first centre that attains it.
  void nearest(const Lane* block, Lane& cost, Lane& label) const {
    using namespace simd;
    cost = std::numeric_limits<double>::infinity();
    label = 0;
    visit(block, [&](Index centre, Index offset, P distance) {
      const P best = ploadu<P>(cost.data() + offset);
      pstoreu(label.data() + offset,
              pselect(pcmp_lt(distance, best), pset1<P>(static_cast<double>(centre)),
                      ploadu<P>(label.data() + offset)));
      pstoreu(cost.data() + offset, pmin(best, distance));
    });
    if (power_ == 1) cost = cost.sqrt();
  }

  // One lane of costs per centre.
  void all(const Lane* block, Lane* costs) const {
    visit(block, [&](Index centre, Index offset, P distance) {
      if (centre < count_) simd::pstoreu(costs[centre].data() + offset, distance);
    });
    for (Index c = 0; power_ == 1 && c < count_; ++c) costs[c] = costs[c].sqrt();
  }

 private:
  using P = simd::Packet<double>;
  static constexpr int kWidth = simd::by_width(1, 2, 4);

  template <class Visitor>
  EIGEN_ALWAYS_INLINE void visit(const Lane* block, Visitor&& visitor) const {
    using namespace simd;
    for (Index first = 0; first < count_; first += kWidth) {
      const Tile<SquaredDifference, double, kLanePackets, kWidth> tile(
          cols_, block->data(), kBlockRows, panels_.at(first), kWidth);
      DPPCORESET_UNROLL
      for (int i = 0; i < kLanePackets; ++i) {
        DPPCORESET_UNROLL
        for (int j = 0; j < kWidth; ++j) visitor(first + j, i * kSize<double>, tile.sum[j][i]);
      }
    }
  }

  Index count_, cols_;
  int power_;
  simd::Panels<double, kWidth> panels_;
};

}  // namespace dppcoreset
