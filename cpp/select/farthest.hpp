// Greedy k-centre: each pick is the row farthest from those chosen, the first of equals.
//
// A distance can only fall, so an old one is a bound. A row meets the newer picks only while its
// bound is the largest.
#pragma once

#include <queue>

#include "runtime/parallel.hpp"

namespace dppcoreset {

// `costs` are the squared distances to any rows that were given. There are fewer than m picks if
// every other row equals a chosen one.
inline Indices pick_farthest(const In<RowMatrix>& x, const In<Vector>& costs, Index m) {
  require(costs.size() == x.rows() && m >= 0, "each row must have a cost");
  using Bound = std::pair<double, Index>;  // with the row's negative, so that the first wins ties
  std::vector<Bound> all;
  for (Index i = 0; i < x.rows(); ++i) all.emplace_back(costs[i], -i);
  std::priority_queue bounds(std::less<Bound>(), std::move(all));
  Indices picks(m), seen = Indices::Zero(x.rows());
  RowMatrix centres(m, x.cols());
  Index count = 0;
  while (count < m && !bounds.empty() && bounds.top().first > 0) {
    Bound own = bounds.top();
    bounds.pop();
    const Index row = -own.second;
    // Going a little further than the next bound spares many turns through the queue.
    const double next = bounds.empty() ? 0 : 0.9 * bounds.top().first;
    for (Index& k = seen[row]; k < count && own.first >= next; ++k) {
      own.first = std::min(own.first, (x.row(row) - centres.row(k)).squaredNorm());
    }
    if (seen[row] < count || own.first == 0 || (!bounds.empty() && own < bounds.top())) {
      bounds.push(own);
      continue;
    }
    picks[count] = row;
    centres.row(count) = x.row(row);
    checkpoint(static_cast<double>(++count) / static_cast<double>(m));
  }
  return picks.head(count);
}

}  // namespace dppcoreset
