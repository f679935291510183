// Column j holds each row's cost under trial solution j, whose centres are the rows `trials(j, :)`
// of a shared pool. Sharing makes many trials cost little more than one. A trial with fewer centres
// repeats its last, which costs nothing. Distances are found in precision T.
#pragma once

#include "features/features.hpp"
#include "scores/centres.hpp"

namespace dppcoreset {

template <class T>
class TrialCosts final : public Derived {
 public:
  TrialCosts(const Features& source, const In<RowMatrix>& pool, const In<IndexMatrix>& trials,
             int power)
      : Derived(source, trials.rows(),
                static_cast<double>((pool.size() + trials.size()) * sizeof(T) / 8),
                source.cols() + pool.rows()),
        pool_(pool, source.cols(), 2),
        power_(power) {
    require(trials.size() > 0, "there must be a trial");
    require_range(trials, pool.rows());
    for (Index first = 0; first < cols(); first += kAtOnce) {
      const auto some = trials.middleRows(first, std::min<Index>(kAtOnce, cols() - first));
      Index size = trials.cols();
      while (size > 1 && some.col(size - 1) == some.col(size - 2)) --size;
      sizes_.push_back(size);
      for (Index at = 0; at < size * kAtOnce; ++at) {
        const Index trial = std::min(first + at % kAtOnce, cols() - 1);
        places_.push_back(static_cast<std::int32_t>(trials(trial, at / kAtOnce) * kBlockRows));
      }
    }
  }

  void fill(const Selection& rows, Lane* out, Lane* scratch) const override {
    const Index d = source_.cols();
    auto* costs = reinterpret_cast<LaneOf<T>*>(scratch + 2 * d);
    pool_.all(in_precision<T>(read_source(rows, scratch), d, scratch + d), costs);
    // Several trials go at once, or each comparison would wait for the one before.
    using namespace simd;
    constexpr int kHeight = kBlockRows / kSize<T>;
    const std::int32_t* places = places_.data();
    for (Index first = 0; first < cols(); first += kAtOnce) {
      Packet<T> least[kAtOnce][kHeight];
      for (auto& parts : least)
        std::fill_n(parts, kHeight, pset1<Packet<T>>(std::numeric_limits<T>::max()));
      for (Index left = sizes_[first / kAtOnce]; left > 0; --left) {
        DPPCORESET_UNROLL
        for (int j = 0; j < kAtOnce; ++j) {
          const T* own = costs->data() + *places++;
          for (int i = 0; i < kHeight; ++i)
            least[j][i] = pmin(least[j][i], ploadu<Packet<T>>(own + i * kSize<T>));
        }
      }
      DPPCORESET_UNROLL
      for (int j = 0; j < kAtOnce; ++j) {
        for (int i = 0; i < kHeight && first + j < cols(); ++i) {
          store_wide<T>(&out[first + j][i * kSize<T>],
                        power_ == 1 ? psqrt(least[j][i]) : least[j][i]);
        }
      }
    }
  }

 private:
  static constexpr int kAtOnce = sizeof(T) == 8 ? simd::by_width(1, 2, 4) : simd::by_width(2, 4, 8);

  Centres<T> pool_;
  std::vector<Index> sizes_;          // of the trials that go at once, in centres
  std::vector<std::int32_t> places_;  // of their costs, in the order in which they are read
  int power_;
};

}  // namespace dppcoreset
