#include "balance/pairs.hpp"

#include "runtime/parallel.hpp"
#include "tree/bundle.hpp"
#include "tree/partition.hpp"

namespace dppcoreset {
namespace {

constexpr int kExchangeSweeps = 2;  // further ones shorten the pairs by under 1%

// Each row takes the nearest that is left. Those that lie farthest out choose first, or they would
// be left with each other.
std::vector<std::array<Index, 2>> match_greedily(const Points& x) {
  constexpr float kTaken = std::numeric_limits<float>::infinity();
  const Index count = x.rows(), blocks = ceil_div(count, kBlockRows);
  const Eigen::RowVectorXf mean = x.colwise().mean();
  Bundle bundle(count, x.cols());
  for (Index block = 0; block < blocks; ++block) {
    const float* own[kBlockRows];
    for (Index i = 0; i < kBlockRows; ++i)
      own[i] = &x(std::min(block * kBlockRows + i, count - 1), 0);
    bundle.fill(block, own);
  }
  Eigen::ArrayXf half_squares = Eigen::ArrayXf::Constant(blocks * kBlockRows, kTaken);
  std::vector<std::pair<float, Index>> order(count);
  std::vector<Index> row_at(count), place_of(count);
  for (Index i = 0; i < count; ++i) {
    half_squares[i] = x.row(i).squaredNorm() / 2;
    order[i] = {-(x.row(i) - mean).squaredNorm(), i};
    row_at[i] = place_of[i] = i;
  }
  std::sort(order.begin(), order.end());

  // The last row that is left fills each gap, so that the search shrinks as it goes.
  Index left = count;
  const auto take = [&](Index row) {
    const Index gap = place_of[row], last = row_at[--left];
    bundle[gap] = x.row(last), half_squares[gap] = half_squares[left];
    row_at[gap] = last, place_of[last] = gap;
    place_of[row] = -1, half_squares[left] = kTaken;
  };
  std::vector<std::array<Index, 2>> pairs;
  pairs.reserve(count / 2);
  std::vector<Floats> distances(blocks);
  for (const auto& [outlying, a] : order) {
    if (place_of[a] < 0) continue;
    take(a);
    // |a − b|² / 2 = |a|² / 2 + |b|² / 2 − a·b, whose first term is the same for all b.
    Floats least = Floats::Constant(kTaken);
    for (Index block = 0; block * kBlockRows < left; ++block) {
      distances[block] =
          half_squares.segment<kBlockRows>(block * kBlockRows) - bundle.products(&x(a, 0), block);
      least = least.min(distances[block]);
    }
    Index lane, block = 0;
    const float nearest = least.minCoeff(&lane);
    while (distances[block][lane] > nearest) ++block;
    pairs.push_back({a, row_at[block * kBlockRows + lane]});
    take(pairs.back()[1]);
  }
  return pairs;
}

// Two pairs exchange partners if that shortens them, which is if it raises Σ a·b.
// With s = a + b and t = a − b, the two exchanges give (s·s′ ± t·t′) / 2.
void exchange_partners(const Points& x, std::vector<std::array<Index, 2>>& pairs) {
  const auto count = static_cast<Index>(pairs.size());
  Bundle sums(count, x.cols()), differences(count, x.cols());
  Eigen::ArrayXf own = Eigen::ArrayXf::Zero(round_up(count, kBlockRows));
  Eigen::VectorXf sum(x.cols()), difference(x.cols());  // of the pair that was last recorded
  const auto record = [&](Index p) {
    const auto a = x.row(pairs[p][0]), b = x.row(pairs[p][1]);
    sums[p] = sum = a + b, differences[p] = difference = a - b, own[p] = a.dot(b);
  };
  for (Index p = 0; p < count; ++p) record(p);
  for (int sweep = 0; sweep < kExchangeSweeps; ++sweep) {
    for (Index p = 0; p < count; ++p) {
      sum = sums[p], difference = differences[p];
      for (Index q = p + 1; q < count;) {
        const Index block = q / kBlockRows, end = std::min(count, (block + 1) * kBlockRows);
        const Floats aligned = differences.products(difference.data(), block);
        const Floats gains = (sums.products(sum.data(), block) + aligned.abs()) / 2 -
                             (own.segment<kBlockRows>(block * kBlockRows) + own[p]);
        if (!(gains.maxCoeff() > 0)) q = end;
        while (q < end && !(gains[q % kBlockRows] > 0)) ++q;
        if (q == end) continue;
        std::swap(pairs[p][1], pairs[q][aligned[q % kBlockRows] > 0 ? 0 : 1]);
        record(q++), record(p);
      }
    }
  }
}

// Writes the places of one window's rows to `paired`, two by two.
void match(const In<Points>& points, const In<Indices>& all, Index first, Index count,
           Index* paired) {
  const Index* rows = all.data() + first;
  // The next window's rows are fetched while this one is matched.
  for (Index i = first + count; i < std::min(all.size(), first + 2 * count); ++i) {
    simd::prefetch_at(points.row(all[i]).data(), 0);
    simd::prefetch_at(points.row(all[i]).data() + points.cols(), -1);
  }
  Points x(count, points.cols());
  for (Index i = 0; i < count; ++i) x.row(i) = points.row(rows[i]) - points.row(rows[0]);
  x *= 1 / std::max(x.cwiseAbs().maxCoeff(), std::numeric_limits<float>::min());
  auto pairs = match_greedily(x);
  exchange_partners(x, pairs);

  // The pairs keep the order of the rows, so that each lies near the next.
  std::vector<Index> partner(count, -1);
  for (const auto& [a, b] : pairs) partner[std::min(a, b)] = std::max(a, b);
  for (Index i = 0; i < count; ++i) {
    if (partner[i] < 0) continue;
    *paired++ = first + i;
    *paired++ = first + partner[i];
  }
}

}  // namespace

IndexMatrix pair_neighbours(const In<Points>& points, const In<Indices>& rows,
                            const In<Indices>& runs, Index window) {
  require(runs.size() == rows.size() && window >= 2, "each row must have a stratum");
  require(points.cols() > 0, "the points must have a column");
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
      match(points, rows, own.first, 2 * own.pairs, &paired(own.place, 0));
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
  return pair_neighbours(points, order, runs, kWindow).unaryExpr([&](Index at) {
    return order[at];
  });
}

}  // namespace dppcoreset
