#include "scores/clustering.hpp"

#include "features/sparse.hpp"

namespace dppcoreset {
namespace {

// Several rows are added at once, to separate sums, or each addition would wait for the one
// before in case they share a centre.
constexpr int kTogether = 4;

// Σ over chunks of a sum that starts at `zero`, and that add(sum, selection, block, weight, cost,
// label) fills.
template <class T, class Sum, class Add>
Sum sum_over_nearest(const Features& rows, Weights weights, const Centres<T>& centres,
                     const Sum& zero, Add&& add) {
  require_weights(weights, rows.rows());
  const double work = rows.row_work() + centres.row_work();
  return Chunks(rows.rows(), work, 4e6 + 64.0 * static_cast<double>(zero.size()))
      .sum(zero, [&](const Chunk& chunk) {
        Reader read(rows);
        Block room(std::is_same_v<T, double> ? 0 : rows.cols());
        Sum sum = zero;
        chunk.for_blocks([&](const Selection& selection) {
          const Lane* block = read(selection);
          Lane cost;
          Codes label;
          centres.nearest(in_precision<T>(block, rows.cols(), room.data()), cost, label);
          add(sum, selection, block, weights_of(weights, selection), cost, label);
        });
        return sum;
      });
}

// Calls visit(row, weight, cost, label) for each row in turn. Sparse rows are never made dense.
template <class Visit>
void for_nearest(const SparseRows& rows, Weights weights, const In<RowMatrix>& centres, int power,
                 Visit&& visit) {
  require_weights(weights, rows.rows());
  Vector costs(rows.rows());
  Indices labels(rows.rows());
  for_each_block(SparseDistances(rows, centres, power), 0, [&](const Selection& some, Lane* block) {
    for (Index i = 0; i < some.count; ++i) {
      costs[some[i]] = row_of(block, i, centres.rows()).minCoeff(&labels[some[i]]);
    }
  });
  for (Index i = 0; i < rows.rows(); ++i) {
    visit(i, weights ? weights.data[i] : 1.0, costs[i], labels[i]);
  }
}

}  // namespace

template <class T>
Matrix assign(const Features& rows, Weights weights, const In<RowMatrix>& centres, int power,
              OptionalArray<double> costs, OptionalArray<std::int32_t> labels) {
  require(costs.fits(rows.rows()) && labels.fits(rows.rows()),
          "there must be one cost and one label per row");
  Matrix totals = Matrix::Zero(centres.rows(), 2);
  if (const auto* sparse = dynamic_cast<const SparseRows*>(&rows)) {
    require(!costs && !labels, "sparse rows give only their totals");
    for_nearest(*sparse, weights, centres, power, [&](Index, double weight, double cost, Index c) {
      totals.row(c) += Eigen::RowVector2d(weight, weight * cost);
    });
    return totals;
  }
  using Sums = Eigen::Array<double, 2 * kTogether, Eigen::Dynamic>;
  const Sums sums = sum_over_nearest(
      rows, weights, Centres<T>(centres, rows.cols(), power),
      Sums(Sums::Zero(2 * kTogether, centres.rows())),
      [&](Sums& sum, const Selection& selection, const Lane*, const Lane& weight, const Lane& cost,
          const Codes& label) {
        if (costs) store(cost, selection, costs.data);
        if (labels) store(label, selection, labels.data);
        Lane weighted = weight * cost;
        if (selection.count < kBlockRows) weighted.tail(kBlockRows - selection.count) = 0;
        for (Index i = 0; i < kBlockRows; i += kTogether) {
          using Pair = Eigen::Map<Eigen::Array2d>;
          double* places[kTogether];
          Eigen::Array2d totals[kTogether];
          for (int q = 0; q < kTogether; ++q) {
            places[q] = &sum(2 * q, label[i + q]);
            totals[q] = Pair(places[q]) + Eigen::Array2d(weight[i + q], weighted[i + q]);
          }
          for (int q = 0; q < kTogether; ++q) Pair{places[q]} = totals[q];
        }
      });
  for (int q = 0; q < kTogether; ++q) totals.array() += sums.middleRows<2>(2 * q).transpose();
  return totals;
}
template Matrix assign<float>(const Features&, Weights, const In<RowMatrix>&, int,
                              OptionalArray<double>, OptionalArray<std::int32_t>);
template Matrix assign<double>(const Features&, Weights, const In<RowMatrix>&, int,
                               OptionalArray<double>, OptionalArray<std::int32_t>);

std::pair<RowMatrix, double> refine_centres(const Features& rows, Weights weights,
                                            RowMatrix centres, int power, Index steps,
                                            double tolerance) {
  const Index d = rows.cols();
  // Per centre: Σ pull · (x − centre), then Σ pull, Σ weight · cost, and the weight that lies on
  // the centre. Summing differences keeps the digits of a tight cluster far from the origin.
  const Index pull_at = d, cost_at = d + 1, resting_at = d + 2;
  const RowMatrix zero = RowMatrix::Zero(centres.rows(), d + 3);
  const auto pull_of = [&](double weight, double cost, double* sum) {
    if (power == 1 && cost == 0) return sum[resting_at] += weight, 0.0;
    const double pull = power == 2 ? weight : weight / cost;
    sum[pull_at] += pull;
    sum[cost_at] += weight * cost;
    return pull;
  };
  const auto dense_sums = [&] {
    const auto add = [&](RowMatrix& sum, const Selection& selection, const Lane* block,
                         const Lane& weight, const Lane& cost, const Codes& label) {
      for (Index i = 0; i < selection.count; ++i) {
        double* own = sum.row(label[i]).data();
        const double pull = pull_of(weight[i], cost[i], own);
        const double* centre = centres.row(label[i]).data();
        for (Index j = 0; j < d; ++j) own[j] += pull * (block[j][i] - centre[j]);
      }
    };
    return sum_over_nearest(rows, weights, Centres<double>(centres, d, power), zero, add);
  };
  const auto sparse_sums = [&](const SparseRows& sparse) {
    RowMatrix sum = zero;
    for_nearest(sparse, weights, centres, power, [&](Index i, double weight, double cost, Index c) {
      const double pull = pull_of(weight, cost, sum.row(c).data());
      sparse.for_entries(i, [&](Index j, double value) { sum(c, j) += pull * value; });
    });
    sum.leftCols(d) -= sum.col(pull_at).asDiagonal() * centres;
    return sum;
  };
  const auto* sparse = dynamic_cast<const SparseRows*>(&rows);
  double previous = kInfinity;
  for (Index step = 0;; ++step) {
    const RowMatrix sums = sparse ? sparse_sums(*sparse) : dense_sums();
    const double cost = sums.col(cost_at).sum();
    if (step >= steps || !(previous - cost > tolerance * cost)) return {centres, cost};
    previous = cost;
    for (Index c = 0; c < centres.rows(); ++c) {
      if (!(sums(c, pull_at) > 0)) continue;
      const Eigen::RowVectorXd move = sums.row(c).head(d) / sums(c, pull_at);
      // Weight on the centre itself holds it back (Vardi and Zhang's rule for the median).
      const double force = sums(c, pull_at) * move.norm(), resting = sums(c, resting_at);
      if (force > resting) centres.row(c) += (1 - resting / force) * move;
    }
  }
}

}  // namespace dppcoreset
