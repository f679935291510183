#include "scores/seeding.hpp"

#include <memory>

#include "features/sparse.hpp"
#include "runtime/categorical.hpp"
#include "scores/centres.hpp"

namespace dppcoreset {

// Costs saturate here, so that their sums stay finite when a few rows are immensely far.
constexpr double kGreatestCost = 1e295;

// Column j holds each row's cost at centre j.
class DenseDistances final : public Derived {
 public:
  DenseDistances(const Features& source, const RowMatrix& centres, int power)
      : Derived(source, centres.rows(), static_cast<double>(centres.rows() * (source.cols() + 3))),
        centres_(centres, source.cols(), power) {}

  void fill(const Selection& rows, Lane* out, Lane* scratch) const override {
    centres_.all(read_source(rows, scratch), out);
  }

 private:
  Centres<double> centres_;
};

static std::unique_ptr<Features> distances_to(const Features& rows, const RowMatrix& centres,
                                              int power) {
  const auto* sparse = dynamic_cast<const SparseRows*>(&rows);
  if (sparse) return std::make_unique<SparseDistances>(*sparse, centres, power);
  return std::make_unique<DenseDistances>(rows, centres, power);
}

std::pair<IndexMatrix, Vector> seed_centres(const Features& rows, Weights weights, Index k,
                                            int power, Index tries, Index runs, Key key) {
  require(k > 0 && tries > 0 && runs > 0, "k and the numbers of tries and runs must be positive");
  require_weights(weights, rows.rows());
  const Index n = rows.rows(), d = rows.cols();
  Matrix shares(n, runs), outcomes(n, tries > 1 ? runs * tries : 0);  // weight · cost
  std::vector<Categorical> by_share;
  for (Index r = 0; r < runs; ++r) {
    shares.col(r).setOnes();
    if (weights) shares.col(r) = weights.values();
    by_share.emplace_back(shares.col(r));
  }
  Random random(key);
  Reader read_one(rows);

  IndexMatrix chosen(runs, k);
  Vector costs = Vector::Ones(runs);
  for (Index count = 0; count < k; ++count) {
    if (costs.isZero(0)) {
      chosen.col(count) = chosen.col(0);
      continue;
    }
    const Index tried = count == 0 ? 1 : tries;
    Indices candidates(runs * tried);
    RowMatrix points(candidates.size(), d);
    for (Index t = 0; t < candidates.size(); ++t) {
      const Index r = t / tried;
      candidates[t] = costs[r] > 0 ? by_share[r].draw(random) : chosen(r, 0);
    }
    Chunk{0, 0, candidates.size()}.for_blocks(
        [&](const Selection& some) {
          const Lane* block = read_one(some);
          for (Index i = 0; i < some.count; ++i) points.row(some.first + i) = row_of(block, i, d);
        },
        candidates.data());

    const std::unique_ptr<Features> distances = distances_to(rows, points, power);
    Matrix& after = tried > 1 ? outcomes : shares;
    const Chunks chunks(n, distances->row_work(), 4e6);
    const Vector totals =
        chunks.sum(Vector(Vector::Zero(candidates.size())), [&](const Chunk& chunk) {
          Reader read(*distances);
          chunk.for_blocks([&](const Selection& selection) {
            const Lane* lanes = read(selection);
            const Lane weight = weights_of(weights, selection);
            for (Index r = 0, t = 0; r < runs; ++r) {
              const Lane before = weights_of({shares.col(r).data(), n}, selection);
              for (; t < (r + 1) * tried; ++t) {
                const Lane share = weight * lanes[t].min(kGreatestCost);
                store(count ? share.min(before) : share, selection, after.col(t).data());
              }
            }
          });
          return Vector(Vector::NullaryExpr(candidates.size(), [&](Index t) {
            return sum_of(&after(chunk.begin, t), chunk.end - chunk.begin);
          }));
        });
    for (Index r = 0; r < runs; ++r) {
      Index best;
      costs[r] = totals.segment(r * tried, tried).minCoeff(&best);
      chosen(r, count) = candidates[r * tried + best];
      if (tried > 1) shares.col(r) = outcomes.col(r * tried + best);
      if (count + 1 < k) by_share[r].refresh();
    }
  }
  return {chosen, costs};
}

}  // namespace dppcoreset
