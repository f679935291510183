// Column j holds each row's cost under trial solution j, whose centres are the rows `trials(j, :)`
// of a shared pool. Sharing makes many trials cost little more than one. The costs only shape a
// tree, so they are found in single precision, and those of very distant rows saturate.
#pragma once

#include "features/features.hpp"
#include "runtime/simd.hpp"

namespace dppcoreset {

class TrialCosts final : public Derived {
 public:
  TrialCosts(const Features& source, const In<RowMatrix>& pool, const In<IndexMatrix>& trials,
             int power);
  void fill(const Selection& rows, Lane* out, Lane* scratch) const override;

 private:
  static constexpr int kWidth = simd::by_width(2, 5, 10);

  Index count_;
  simd::Panels<float, kWidth> pool_;
  IndexMatrix trials_;
  int power_;
};

}  // namespace dppcoreset
