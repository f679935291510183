// Column j holds each row's cost under trial solution j, whose centres are the rows `trials(j, :)`
// of a shared pool. Sharing makes many trials cost little more than one. The costs only shape a
// tree, so they are found in single precision, and those of very distant rows saturate.
#pragma once

#include "features/features.hpp"
#include "linalg/centres.hpp"

namespace dppcoreset {

class TrialCosts final : public Derived {
 public:
  TrialCosts(const Features& source, const In<RowMatrix>& pool, const In<IndexMatrix>& trials,
             int power)
      : Derived(source, trials.rows(), static_cast<double>(pool.size() + trials.size()) / 2,
                source.cols() + pool.rows()),
        pool_(pool, source.cols(), 2),
        trials_(trials),
        power_(power) {
    require(trials.size() > 0, "there must be a trial");
    require_range(trials, pool.rows());
  }

  void fill(const Selection& rows, Lane* out, Lane* scratch) const override {
    const Index d = source_.cols();
    auto* costs = reinterpret_cast<LaneOf<float>*>(scratch + 2 * d);
    pool_.all(in_precision<float>(read_source(rows, scratch), d, scratch + d), costs);
    for (Index j = 0; j < cols(); ++j) {
      using namespace simd;
      constexpr int kHeight = kBlockRows / kSize<float>;
      Packet<float> least[kHeight];
      for (auto& part : least) part = pset1<Packet<float>>(std::numeric_limits<float>::max());
      for (const Index centre : trials_.row(j)) {
        for (int i = 0; i < kHeight; ++i) {
          least[i] = pmin(least[i], ploadu<Packet<float>>(&costs[centre][i * kSize<float>]));
        }
      }
      for (int i = 0; i < kHeight; ++i) {
        store_wide<float>(&out[j][i * kSize<float>], power_ == 1 ? psqrt(least[i]) : least[i]);
      }
    }
  }

 private:
  Centres<float> pool_;
  IndexMatrix trials_;
  int power_;
};

}  // namespace dppcoreset
