// Greedy k-centre: each pick is the row farthest from those chosen, the first of equals.
//
// A distance can only fall, so an old one is a bound. The rows lie in the cells of a tree. A cell
// looks at the newer picks only while its bound is the largest, and passes over those that are too
// far from it to matter. A row meets the others only while its own bound could win. Wide rows
// meet in single precision first.
#pragma once

#include <queue>

#include "runtime/parallel.hpp"
#include "tree/partition.hpp"

namespace dppcoreset {

class Farthest {
 public:
  // `costs` are the squared distances to any rows that were given. `places` are the rows times
  // `unit`, at a moderate scale.
  Farthest(const In<RowMatrix>& x, const In<Points>& places, double unit, const In<Vector>& costs)
      : x_(x),
        places_(places),
        unit_(unit),
        blur_(2 * kSingle * places.rowwise().norm().maxCoeff()) {
    const Index n = x.rows();
    require(costs.size() == n && places.rows() == n && places.cols() == x.cols(),
            "each row must have a cost and a place");
    const Partition parts =
        partition(places, Vector::Constant(n, 1.0 / kCellRows), Indices::Constant(1, n));
    cells_.resize(parts.cells.size());
    Chunks(cells_.size(), 4.0 * kCellRows * x.cols()).each([&](const Chunk& chunk) {
      for (Index number = chunk.begin; number < chunk.end; ++number) {
        Cell& cell = cells_[number];
        const Node& node = parts.cells[number];
        cell.middle = parts.items[(node.begin + node.end) / 2].row;
        cell.rows.reserve(node.size());
        for (Index at = node.begin; at < node.end; ++at) {
          const Index row = parts.items[at].row;
          cell.rows.push_back({{costs[row], -row}, 0});
          cell.radius = std::max(cell.radius, (x.row(row) - x.row(cell.middle)).squaredNorm());
        }
        cell.radius = std::sqrt(cell.radius);
      }
    });
  }

  // There are fewer than m picks if every other row equals a chosen one.
  Indices pick(Index m) {
    std::priority_queue<std::pair<Bound, Cell*>> queue;
    for (Cell& cell : cells_) queue.emplace(Bound(kInfinity, 1), &cell);
    Indices picks(m);
    centres_.resize(m, x_.cols()), rough_centres_.resize(m, x_.cols());
    while (count_ < m && queue.top().first.first > 0) {
      const auto [old, cell] = queue.top();
      queue.pop();
      const Bound next = queue.empty() ? Bound(0, 0) : queue.top().first;
      look_at_new_picks(*cell, old.first);
      const Row& best = best_of(*cell, next.first);
      if (best.seen == cell->near.size() && best.bound > next && best.bound.first > 0) {
        centres_.row(count_) = x_.row(picks[count_] = -best.bound.second);
        rough_centres_.row(count_) = places_.row(picks[count_]);
        checkpoint(static_cast<double>(++count_) / static_cast<double>(m));
      }
      queue.emplace(best.bound, cell);
    }
    return picks.head(count_);
  }

 private:
  static constexpr Index kCellRows = 256;
  static constexpr double kSingle = std::numeric_limits<float>::epsilon();
  using Run = Eigen::Array<float, 4 * simd::kSize<float>, 1>;  // enough sums that none waits
  using Bound = std::pair<double, Index>;  // with the row's negative, so that the first wins ties

  struct Row {
    Bound bound;
    std::size_t seen;  // of its cell's near picks
  };
  struct Cell {
    std::vector<Row> rows;
    Index middle = 0, seen = 0;
    double radius = 0;
    std::vector<Index> near;
  };

  // Whether single precision shows the squared distance from a row to a pick to be above `limit`.
  // The last few columns are left out, as they can only add to it.
  bool is_surely_beyond(Index row, Index pick, double limit) const {
    const float *a = places_.row(row).data(), *b = rough_centres_.row(pick).data();
    Run sums = (Run::Map(a) - Run::Map(b)).square();
    for (Index j = sums.size(); j + sums.size() <= x_.cols(); j += sums.size()) {
      sums += (Run::Map(a + j) - Run::Map(b + j)).square();
    }
    const double reach = std::sqrt(limit) * unit_ + blur_;
    return sums.sum() > reach * reach * (1 + kSingle * static_cast<double>(x_.cols()));
  }

  // That squared distance, or perhaps infinity if it is above `limit`.
  EIGEN_ALWAYS_INLINE double square(Index row, Index pick, double limit) const {
    if (x_.cols() >= Run::SizeAtCompileTime && is_surely_beyond(row, pick, limit)) return kInfinity;
    return (x_.row(row) - centres_.row(pick)).squaredNorm();
  }

  void look_at_new_picks(Cell& cell, double bound) const {
    constexpr double kBeyondRounding = 1 + 1e-9;
    const double limit = std::pow((cell.radius + std::sqrt(bound)) * kBeyondRounding, 2);
    for (; cell.seen < count_; ++cell.seen) {
      if (square(cell.middle, cell.seen, limit) <= limit) cell.near.push_back(cell.seen);
    }
  }

  // The row with the largest bound, which is up to date unless it is under `rival`.
  const Row& best_of(Cell& cell, double rival) const {
    const Row* best = &cell.rows[0];
    double floor = 0.9 * rival;  // Going a little further spares many turns through the queue.
    for (Row& row : cell.rows) {
      double& cost = row.bound.first;
      for (; row.seen < cell.near.size() && cost >= floor; ++row.seen) {
        cost = std::min(cost, square(-row.bound.second, cell.near[row.seen], cost));
      }
      floor = std::max(floor, cost);
      if (row.bound > best->bound) best = &row;
    }
    return *best;
  }

  const In<RowMatrix>& x_;
  const In<Points>& places_;
  double unit_, blur_;  // Rounding moves two places by less than the blur.
  std::vector<Cell> cells_;
  RowMatrix centres_;
  Points rough_centres_;
  Index count_ = 0;
};

inline Indices pick_farthest(const In<RowMatrix>& x, const In<Points>& places, double unit,
                             const In<Vector>& costs, Index m) {
  require(m >= 0 && x.rows() > 0, "there must be rows to pick");
  return Farthest(x, places, unit, costs).pick(m);
}

}  // namespace dppcoreset
