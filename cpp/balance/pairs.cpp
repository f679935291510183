#include "balance/pairs.hpp"

#include <numeric>

#include "runtime/parallel.hpp"
#include "tree/partition.hpp"

namespace dppcoreset {
namespace {

constexpr int kExchangeSweeps = 2;  // further ones shorten the pairs by under 1%

// Writes the rows of one window to `paired`, two by two.
void match(const In<Points>& points, const Index* rows, Index count, Index* paired) {
  Eigen::MatrixXf x(count, points.cols());
  for (Index i = 0; i < count; ++i) x.row(i) = points.row(rows[i]) - points.row(rows[0]);
  x /= std::max(x.cwiseAbs().maxCoeff(), std::numeric_limits<float>::min());
  // Squared distances are |a|² + |b|² − 2 a·b. The lengths do not change which pairing is best.
  const Eigen::MatrixXf products = x * x.transpose();
  Eigen::ArrayXf half_lengths = products.diagonal() / 2;

  // Rows that lie farthest out choose first, or they would be left with each other.
  std::vector<Index> order(count), firsts, seconds;
  std::iota(order.begin(), order.end(), 0);
  const Eigen::ArrayXf outlying = 2 * half_lengths - 2 * products.rowwise().mean().array();
  std::stable_sort(order.begin(), order.end(),
                   [&](Index a, Index b) { return outlying[a] > outlying[b]; });
  constexpr float kTaken = std::numeric_limits<float>::infinity();
  Eigen::ArrayXf distances(count);
  for (const Index a : order) {
    if (std::exchange(half_lengths[a], kTaken) == kTaken) continue;
    distances = half_lengths - products.col(a).array();
    const Index b =
        std::find(distances.begin(), distances.end(), distances.minCoeff()) - distances.begin();
    half_lengths[b] = kTaken;
    firsts.push_back(a);
    seconds.push_back(b);
  }

  // Two pairs exchange partners if that shortens them.
  const Index pairs = count / 2;
  std::vector<float> own(pairs);
  for (Index p = 0; p < pairs; ++p) own[p] = products(firsts[p], seconds[p]);
  for (int sweep = 0; sweep < kExchangeSweeps; ++sweep) {
    for (Index p = 0; p < pairs; ++p) {
      for (Index q = p + 1; q < pairs; ++q) {
        const float* to_first = products.col(firsts[p]).data();
        const float* to_second = products.col(seconds[p]).data();
        const float straight = to_first[firsts[q]] + to_second[seconds[q]];
        const float across = to_first[seconds[q]] + to_second[firsts[q]];
        if (!(std::max(straight, across) > own[p] + own[q])) continue;
        std::swap(seconds[p], straight > across ? firsts[q] : seconds[q]);
        own[p] = products(firsts[p], seconds[p]);
        own[q] = products(firsts[q], seconds[q]);
      }
    }
  }
  // The pairs keep the order of the rows, so that each lies near the next.
  std::vector<Index> partner(count, -1);
  for (Index p = 0; p < pairs; ++p) {
    partner[std::min(firsts[p], seconds[p])] = std::max(firsts[p], seconds[p]);
  }
  for (Index i = 0; i < count; ++i) {
    if (partner[i] < 0) continue;
    *paired++ = rows[i];
    *paired++ = rows[partner[i]];
  }
}

}  // namespace

IndexMatrix pair_neighbours(const In<Points>& points, const In<Indices>& rows,
                            const In<Indices>& runs, Index window) {
  require(runs.size() == rows.size() && window >= 2, "each row must have a stratum");
  require_range(rows, points.rows());
  struct Window {
    Index first, pairs, place;
  };
  std::vector<Window> windows;
  Index total = 0;
  for (Index begin = 0, end = 0; begin < rows.size(); begin = end) {
    while (end < rows.size() && runs[end] == runs[begin]) ++end;
    const Index pairs = (end - begin) / 2, parts = ceil_div(pairs, window / 2);
    for (Index part = 0; part < parts; ++part) {
      const Index from = pairs * part / parts, to = pairs * (part + 1) / parts;
      windows.push_back({begin + 2 * from, to - from, total + from});
    }
    total += pairs;
  }

  IndexMatrix paired(total, 2);
  const auto count = static_cast<Index>(windows.size());
  const Index together = std::max<Index>(1, (1 << 17) / (window * window));  // repays a thread
  run_tasks(ceil_div(count, together), [&](Index task) {
    for (Index i = task * together; i < std::min(count, (task + 1) * together); ++i) {
      const Window& own = windows[i];
      match(points, rows.data() + own.first, 2 * own.pairs, &paired(own.place, 0));
    }
  });
  return paired;
}

IndexMatrix pair_rows(const In<Points>& points, const In<Indices>& ends) {
  constexpr Index kWindow = 512;
  const Indices order = tree_order(points, Vector::Ones(points.rows()), ends);
  const Indices runs = order.unaryExpr([&](Index row) {
    return Index{std::upper_bound(ends.begin(), ends.end(), row) - ends.begin()};
  });
  return pair_neighbours(points, order, runs, kWindow);
}

}  // namespace dppcoreset
