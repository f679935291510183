// Independent draws of a row in proportion to its mass, with one stored sum per 64 rows.
#pragma once

#include <numeric>

#include "runtime/parallel.hpp"
#include "runtime/random.hpp"

namespace dppcoreset {

// The distinct rows that `count` uniform numbers give, sorted, and how often each came. `row_at`
// must not fall as its number rises. The gaps between sorted uniform numbers are in proportion to
// exponential ones, which spares a sort.
template <class RowAt>
std::pair<Indices, Vector> tally(Index count, Key key, RowAt&& row_at) {
  require(count >= 0, "the number of draws must not be negative");
  Random random(key);
  Eigen::ArrayXd sums(count + 1);
  for (double& value : sums) value = 1 - random.uniform();
  sums = -sums.log();
  std::partial_sum(sums.begin(), sums.end(), sums.begin());
  const double unit = (1 - 0x1p-50) / sums[count];  // which keeps every number below 1
  Indices rows = Indices::NullaryExpr(count, [&](Index i) { return row_at(sums[i] * unit); });
  Vector counts = Vector::Zero(count);
  Index distinct = 0;
  for (Index i = 0; i < count; ++i) {
    if (distinct == 0 || rows[i] != rows[distinct - 1]) rows[distinct++] = rows[i];
    ++counts[distinct - 1];
  }
  return {rows.head(distinct), counts.head(distinct)};
}

class Categorical {
 public:
  // `masses` must outlive this object. After changing them, call refresh().
  explicit Categorical(const In<Vector>& masses)
      : masses_(masses.data(), masses.size()), ends_(ceil_div(masses.size(), kRun)) {
    require(masses.size() > 0, "there must be rows to draw from");
    refresh();
  }

  void refresh() {
    Chunks(masses_.size(), 0, 4e6).each([&](const Chunk& chunk) {
      for (Index i = chunk.begin; i < chunk.end; i += kRun) {
        ends_[i / kRun] = sum_of(masses_.data() + i, std::min(kRun, chunk.end - i));
      }
    });
    for (std::size_t run = 1; run < ends_.size(); ++run) ends_[run] += ends_[run - 1];
  }

  Index size() const { return masses_.size(); }
  double total() const { return ends_.back(); }
  const auto& masses() const { return masses_; }

  // Never a row of mass 0, provided that the total is positive.
  Index draw(Random& random) const { return row_at(random.uniform()); }
  Index row_at(double share) const {
    double target = share * total();
    const Index run = std::upper_bound(ends_.begin(), ends_.end() - 1, target) - ends_.begin();
    if (run > 0) target -= ends_[run - 1];
    Index row = run * kRun;
    for (Index i = row; i < std::min(size(), (run + 1) * kRun) && target >= 0; ++i) {
      if (masses_[i] > 0) row = i;
      target -= masses_[i];
    }
    return row;
  }

  std::pair<Indices, Vector> sample(Index count, Key key) const {
    return tally(count, key, [&](double share) { return row_at(share); });
  }

 private:
  static constexpr Index kRun = 64;

  Eigen::Map<const Vector> masses_;
  std::vector<double> ends_;
};

inline std::pair<Indices, Vector> sample_uniform(Index n, Index count, Key key) {
  const auto size = static_cast<double>(n);
  return tally(count, key, [&](double share) { return Index(share * size); });
}

}  // namespace dppcoreset
