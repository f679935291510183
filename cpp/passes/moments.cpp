#include "passes/moments.hpp"

#include "features/views.hpp"
#include "runtime/categorical.hpp"

namespace dppcoreset {
namespace {

// A size that has overflowed counts as this, so that it still has an exponent.
constexpr double kLargest = 1e308;
// Columns beyond this extent or its reciprocal are scaled, or their weighted squares leave the
// range.
constexpr double kExtremeExtent = 1e80;

// column_moments of change(values, column).
template <class Change>
Matrix sum_columns(const Features& features, Weights weights, Change&& change) {
  require_weights(weights, features.rows());
  const Index p = features.cols();
  const Eigen::Vector4d empty(kInfinity, -kInfinity, 0, 0);
  Matrix total = empty.replicate(1, p);

  // Folding each lane to four values keeps the accumulators of wide tables in cache.
  using Four = Eigen::Array4d;
  struct Sums {
    Four least, greatest, sum, squares;
  };
  const Sums none{Four::Constant(kInfinity), Four::Constant(-kInfinity), Four::Zero(),
                  Four::Zero()};
  const Chunks chunks(features.rows(), features.row_work(), 4e6);
  chunks.reduce(
      [&](const Chunk& chunk) {
        Reader read(features);
        std::vector<Sums> columns(p, none);
        chunk.for_blocks([&](const Selection& rows) {
          const Lane* block = read(rows);
          const Lane w = weights_of(weights, rows);
          for (Index j = 0; j < p; ++j) {
            Sums c = columns[j];
            for (Index i = 0; i < kBlockRows; i += 4) {
              const Four x = change(block[j].segment<4>(i), j), weighted = x * w.segment<4>(i);
              c = {c.least.min(x), c.greatest.max(x), c.sum + weighted, c.squares + weighted * x};
            }
            columns[j] = c;
          }
        });
        return columns;
      },
      [&](const std::vector<Sums>& columns) {
        for (Index j = 0; j < p; ++j) {
          total(0, j) = std::min(total(0, j), columns[j].least.minCoeff());
          total(1, j) = std::max(total(1, j), columns[j].greatest.maxCoeff());
          total(2, j) += columns[j].sum.sum();
          total(3, j) += columns[j].squares.sum();
        }
      });
  return total;
}

}  // namespace

double reciprocal(double size) {
  int exponent = 0;
  std::frexp(std::min(size, kLargest), &exponent);
  return std::ldexp(1.0, std::clamp(-exponent, -1020, 1020));
}

Matrix column_moments(const Features& features, Weights weights) {
  return sum_columns(features, weights, [](const auto& x, Index) { return x; });
}

std::tuple<Vector, Vector, Vector> moments(const Features& features, Weights weights) {
  using Column = Eigen::ArrayXd;
  const Index n = features.rows(), p = features.cols();
  require_weights(weights, n);
  require(n > 0, "there must be rows");

  // Sums are taken about the heaviest row, which bounds their cancellation.
  const Index heaviest = std::max_element(weights.data, weights.data + weights.size) - weights.data;
  Reader read(features);
  const Column pivot = row_of(read({heaviest, 1}), 0, p);
  Matrix sums =
      sum_columns(features, weights, [&](const auto& x, Index j) { return x - pivot[j]; });
  const Column extent = (-sums.row(0)).cwiseMax(sums.row(1)).cwiseMin(kLargest);

  Column scale = Column::Ones(p);
  if ((extent > kExtremeExtent || (extent < 1 / kExtremeExtent && extent > 0)).any()) {
    scale = extent.unaryExpr(&reciprocal);
    sums = sum_columns(features, weights, [&](const auto& x, Index j) {
      return (x * 0.5 - pivot[j] * 0.5) * (2 * scale[j]);
    });
  }
  const double total = weights ? sum_of(weights.data, n) : static_cast<double>(n);
  const Column mean = sums.row(2) / total, square = sums.row(3) / total;
  return {2 * (pivot / 2 + mean / 2 / scale), (square - mean.square()).max(0).sqrt() / scale,
          extent};
}

double inverse_spread(const Features& features) {
  constexpr Index kRows = 256;
  constexpr double kLeastSpread = 1e-290;  // a smaller one could not be inverted
  const Indices few = sample_uniform(features.rows(), kRows, 0).first;
  const double spread = std::get<1>(moments(Subset(features, few), {})).stableNorm();
  return spread > kLeastSpread && spread < kInfinity ? 1 / spread : 0;
}

double power_sum(const Features& features, int power, Weights weights) {
  require_weights(weights, features.rows());
  return Chunks(features.rows(), features.row_work(), 4e6).sum(0.0, [&](const Chunk& chunk) {
    Reader read(features);
    Lane sum = Lane::Zero();
    chunk.for_blocks([&](const Selection& rows) {
      const Lane* block = read(rows);
      Lane own = power == 2 ? squared_norms(block, features.cols()) : block[0];
      for (Index j = 1; power == 1 && j < features.cols(); ++j) own += block[j];
      // Padding repeats a row, whose overflow would turn to NaN at weight 0.
      if (rows.count < kBlockRows) own.tail(kBlockRows - rows.count) = 0;
      sum += weights ? Lane(own * weights_of(weights, rows)) : own;
    });
    return sum.sum();
  });
}

}  // namespace dppcoreset
