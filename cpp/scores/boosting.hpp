// A small, rough model of the targets: a linear fit, plus boosted trees on what that leaves.
//
// The trees are oblivious: all nodes of one level ask the same question, so a row's leaf is a few
// comparisons away, with no branch. The model only shapes scores, so it may be poor.
#pragma once

#include "features/views.hpp"
#include "runtime/random.hpp"

namespace dppcoreset {

struct BoostedTrees {
  static constexpr int kDepth = 5, kLeaves = 1 << kDepth;
  struct Tree {
    Index columns[kDepth];
    double thresholds[kDepth];
    RowMatrix leaves;  // one row of outputs per leaf
  };

  // Fits `count` trees to the `residuals` by weighted least squares. Row j of `cuts` holds the
  // ascending thresholds that column j may be split at.
  BoostedTrees(const In<RowMatrix>& x, RowMatrix residuals, const In<Vector>& weights,
               const In<RowMatrix>& cuts, Index count, Key key);

  std::vector<Tree> trees;
  Vector gains;  // by how much each column's splits lowered the squared error
};

// The source holds d columns and then the targets. The prediction is source · linear plus the
// trees, kept within `least` and `greatest`. The output is the predictions and then the residuals;
// or, given `shares`, one column: shares₀ |residuals| + shares₁ |x|².
class Predicted final : public Derived {
 public:
  Predicted(const Features& source, const In<Matrix>& linear, const BoostedTrees& boosted,
            double least, double greatest, std::optional<Eigen::Vector2d> shares);
  void fill(const Selection& rows, Lane* out, Lane* scratch) const override;

 private:
  Multiplier<double> linear_;
  const BoostedTrees& boosted_;
  Index outputs_;
  double least_, greatest_;
  std::optional<Eigen::Vector2d> shares_;
};

// Column j is the share of row j of `cuts`, which is sorted, that lies below source column
// `columns[j]`.
class Ranked final : public Derived {
 public:
  Ranked(const Features& source, Indices columns, RowMatrix cuts);
  void fill(const Selection& rows, Lane* out, Lane* scratch) const override;

 private:
  Indices columns_;
  RowMatrix cuts_;
};

}  // namespace dppcoreset
