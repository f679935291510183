#include "scores/trials.hpp"

namespace dppcoreset {
namespace {
constexpr double kFarthest = 1e18;
constexpr float kGreatestCost = 1e38f;
}  // namespace

TrialCosts::TrialCosts(const Features& source, const In<RowMatrix>& pool,
                       const In<IndexMatrix>& trials, int power)
    : Derived(source, trials.rows(), static_cast<double>(pool.size() + trials.size()) / 2,
              (source.cols() + pool.rows() + kWidth + 1) / 2),
      count_(pool.rows()),
      pool_(pool.transpose().cwiseMin(kFarthest).cwiseMax(-kFarthest)),
      trials_(trials),
      power_(power) {
  require(pool.cols() == source.cols(), "centres must have the columns of the rows");
  require(trials.size() > 0, "there must be a trial");
  require_range(trials, pool.rows());
}

void TrialCosts::fill(const Selection& rows, Lane* out, Lane* scratch) const {
  using namespace simd;
  using Narrow = Eigen::Map<Eigen::Array<float, kBlockRows, 1>>;
  constexpr int kHeight = kBlockRows / kSize<float>;
  const Index d = source_.cols();
  const Lane* block = read_source(rows, scratch);
  // Lanes that the source does not use hold the floats.
  float* x = reinterpret_cast<float*>(scratch + d + source_.scratch_lanes());
  float* costs = x + d * kBlockRows;
  for (Index j = 0; j < d; ++j) {
    Narrow(x + j * kBlockRows) = block[j].min(kFarthest).max(-kFarthest).cast<float>();
  }
  for (Index first = 0; first < count_; first += kWidth) {
    const Tile<SquaredDifference, float, kHeight, kWidth> tile(d, x, kBlockRows, pool_.at(first),
                                                               kWidth);
    DPPCORESET_UNROLL
    for (int j = 0; j < kWidth; ++j) {
      DPPCORESET_UNROLL
      for (int i = 0; i < kHeight; ++i) {
        pstoreu(costs + (first + j) * kBlockRows + i * kSize<float>, tile.sum[j][i]);
      }
    }
  }
  for (Index j = 0; j < cols(); ++j) {
    Narrow::PlainObject least = Narrow::Constant(kGreatestCost);
    for (const Index centre : trials_.row(j))
      least = least.min(Narrow(costs + centre * kBlockRows));
    if (power_ == 1) least = least.sqrt();
    widen<float, kBlockRows>(reinterpret_cast<const char*>(least.data()), out[j].data());
  }
}

}  // namespace dppcoreset
