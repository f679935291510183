// Per-row quantities of the quadratic losses.
#pragma once

#include "dpp/gram_schmidt.hpp"
#include "features/views.hpp"
#include "passes/moments.hpp"

namespace dppcoreset {

// Column j is source column left_j times source column right_j. A quadratic loss is linear in
// these.
class Products final : public Derived {
 public:
  Products(const Features& source, Indices left, Indices right)
      : Derived(source, left.size(), 4.0 * static_cast<double>(left.size())),
        left_(std::move(left)),
        right_(std::move(right)) {
    require(left_.size() == right_.size(), "columns must come in pairs");
    require_range(left_, source.cols());
    require_range(right_, source.cols());
  }

  void fill(const Selection& rows, Lane* out, Lane* scratch) const override {
    const Lane* x = read_source(rows, scratch);
    for (Index j = 0; j < cols(); ++j) out[j] = x[left_[j]] * x[right_[j]];
  }

 private:
  Indices left_, right_;
};

// One column: each row's squared length, or `least` if that is more.
class SquaredLengths final : public Derived {
 public:
  SquaredLengths(const Features& source, double least)
      : Derived(source, 1, static_cast<double>(source.cols())), least_(least) {}

  void fill(const Selection& rows, Lane* out, Lane* scratch) const override {
    *out = squared_norms(read_source(rows, scratch), source_.cols()).max(least_);
  }

 private:
  double least_;
};

// What is left of each row outside the span of orthonormal columns.
class Outside final : public Features {
 public:
  Outside(const Features& source, const Matrix& basis)
      : Features(source.rows(), source.cols(),
                 std::max(source.scratch_lanes(), basis.rows() + basis.cols()),
                 source.row_work() + 2 * static_cast<double>(basis.size())),
        source_(source),
        forward_(basis),
        backward_(basis.transpose()) {}

  void fill(const Selection& rows, Lane* out, Lane* scratch) const override {
    source_.fill(rows, out, scratch);
    forward_.apply(out, scratch + cols());
    backward_.apply(scratch + cols(), scratch);
    for (Index j = 0; j < cols(); ++j) out[j] -= scratch[j];
  }

 private:
  const Features& source_;
  Multiplier<double> forward_, backward_;
};

// The weighted sum of the rows' squared distances from the span of the rows of `spanning`.
inline double subspace_cost(const Features& rows, Weights weights, const In<RowMatrix>& spanning) {
  require(spanning.cols() == rows.cols(), "the subspace must have the columns of the rows");
  const Matrix basis = span_of_rows(spanning);
  if (basis.cols() == rows.cols()) {
    rows.scan();
    return 0;
  }
  if (basis.cols() == 0) return power_sum(rows, 2, weights);
  return power_sum(Outside(rows, basis), 2, weights);
}

// Σ w |y − θᵀx|², for rows that hold x and then y.
inline double regression_cost(const Features& rows, Weights weights, const In<RowMatrix>& theta) {
  const Index targets = theta.cols();
  Matrix residuals(theta.rows() + targets, targets);
  residuals << theta, -Matrix::Identity(targets, targets);
  return power_sum(Transformed<double>(rows, residuals), 2, weights);
}

}  // namespace dppcoreset
