#include "scores/boosting.hpp"

#include <numeric>

namespace dppcoreset {
namespace {

constexpr double kLearningRate = 0.35;
constexpr double kPriorRows = 20;    // a leaf's mean is shrunk as if by so many rows of zeros
constexpr Index kTriedColumns = 16;  // for each split. Half are those that have gained most.

using Bins = Eigen::Matrix<std::uint8_t, Eigen::Dynamic, Eigen::Dynamic>;

// The best cut of one column for all leaves at once, and its Σ |sum|² / weight over the new leaves.
// A row of `terms` is a weight and then the weighted residuals. A fixed `Width` unrolls its loops.
template <int Width>
std::pair<Index, double> best_cut_of(const std::uint8_t* bins, Index cuts, const Labels& leaf_of,
                                     Index leaves, const RowMatrix& terms) {
  using Rows = Eigen::Matrix<double, Eigen::Dynamic, Width, Eigen::RowMajor>;
  const auto own = Rows::Map(terms.data(), terms.rows(), terms.cols());
  Rows sums = Rows::Zero(leaves * (cuts + 1), terms.cols());
  for (Index i = 0; i < own.rows(); ++i) sums.row(leaf_of[i] * (cuts + 1) + bins[i]) += own.row(i);
  Vector scores = Vector::Zero(cuts);
  for (Index leaf = 0; leaf < leaves; ++leaf) {
    auto below = sums.middleRows(leaf * (cuts + 1), cuts + 1);
    for (Index cut = 1; cut <= cuts; ++cut) below.row(cut) += below.row(cut - 1);
    const auto score = [&](const auto& sum) {
      return sum.tail(sum.size() - 1).squaredNorm() / (std::abs(sum[0]) + kPriorRows);
    };
    for (Index cut = 0; cut < cuts; ++cut) {
      scores[cut] += score(below.row(cut)) + score(below.row(cuts) - below.row(cut));
    }
  }
  const Index best = std::max_element(scores.begin(), scores.end()) - scores.begin();
  return {best, scores[best]};
}

std::vector<Index> columns_to_try(const Vector& gains, Random& random) {
  std::vector<Index> columns(gains.size());
  std::iota(columns.begin(), columns.end(), 0);
  if (gains.size() <= kTriedColumns) return columns;
  std::stable_sort(columns.begin(), columns.end(),
                   [&](Index a, Index b) { return gains[a] > gains[b]; });
  for (Index i = kTriedColumns / 2; i < kTriedColumns; ++i) {
    const auto later = static_cast<double>(gains.size() - i);
    std::swap(columns[i], columns[i + static_cast<Index>(random.uniform() * later)]);
  }
  columns.resize(kTriedColumns);
  return columns;
}

}  // namespace

BoostedTrees::BoostedTrees(const In<RowMatrix>& x, RowMatrix residuals, const In<Vector>& weights,
                           const In<RowMatrix>& cuts, Index count, Key key)
    : gains(Vector::Zero(x.cols())) {
  const Index n = x.rows(), outputs = residuals.cols();
  require(residuals.rows() == n && weights.size() == n && cuts.rows() == x.cols() &&
              cuts.cols() > 0 && cuts.cols() < 256 && x.size() > 0,
          "sizes must agree");
  Bins bins(n, x.cols());
  Chunks(n, static_cast<double>(cuts.size()) / 4).each([&](const Chunk& chunk) {
    for (Index i = chunk.begin; i < chunk.end; ++i) {
      for (Index j = 0; j < x.cols(); ++j) {
        bins(i, j) = static_cast<std::uint8_t>((cuts.row(j).array() < x(i, j)).count());
      }
    }
  });

  const auto best_cut = outputs == 1 ? best_cut_of<2> : best_cut_of<Eigen::Dynamic>;
  Random random(key);
  RowMatrix terms(n, outputs + 1);
  // Eigen's own sum would round differently with the address of the caller's array.
  terms.col(0) =
      weights * (static_cast<double>(n) / std::accumulate(weights.begin(), weights.end(), 0.0));
  for (Index t = 0; t < count; ++t) {
    checkpoint(static_cast<double>(t) / static_cast<double>(count));
    terms.rightCols(outputs) = terms.col(0).asDiagonal() * residuals;
    Tree& tree = trees.emplace_back();
    Labels leaf_of = Labels::Zero(n);
    double before = 0;
    for (int level = 0; level < kDepth; ++level) {
      Index column = 0, cut = 0;
      double best = -1;
      for (const Index j : columns_to_try(gains, random)) {
        const auto [own, score] = best_cut(&bins(0, j), cuts.cols(), leaf_of, 1 << level, terms);
        if (!(score > best)) continue;
        column = j;
        cut = own;
        best = score;
      }
      gains[column] += std::max(best - std::exchange(before, best), 0.0);
      tree.columns[level] = column;
      tree.thresholds[level] = cuts(column, cut);
      for (Index i = 0; i < n; ++i) leaf_of[i] |= int{bins(i, column) > cut} << level;
    }
    RowMatrix sums = RowMatrix::Zero(kLeaves, outputs + 1);
    for (Index i = 0; i < n; ++i) sums.row(leaf_of[i]) += terms.row(i);
    tree.leaves = sums.rightCols(outputs).array().colwise() *
                  (kLearningRate / (sums.col(0).array() + kPriorRows));
    for (Index i = 0; i < n; ++i) residuals.row(i) -= tree.leaves.row(leaf_of[i]);
  }
}

Predicted::Predicted(const Features& source, const In<Matrix>& linear, const BoostedTrees& boosted,
                     double least, double greatest, std::optional<Eigen::Vector2d> shares)
    : Derived(source, shares ? 1 : 2 * linear.cols(),
              static_cast<double>(linear.size() + 32 * boosted.trees.size()), linear.cols()),
      linear_(linear),
      boosted_(boosted),
      outputs_(linear.cols()),
      least_(least),
      greatest_(greatest),
      shares_(shares) {
  require(linear.rows() == boosted.gains.size() && source.cols() == linear.rows() + outputs_ &&
              (boosted.trees.empty() || boosted.trees[0].leaves.cols() == outputs_),
          "the model must fit the source");
}

void Predicted::fill(const Selection& rows, Lane* out, Lane* scratch) const {
  const Index d = source_.cols() - outputs_;
  const Lane* x = read_source(rows, scratch);
  Lane* predictions = shares_ ? scratch + source_.cols() : out;
  linear_.apply(x, predictions);
  for (const BoostedTrees::Tree& tree : boosted_.trees) {
    Lane leaf = Lane::Zero();
    for (int level = 0; level < BoostedTrees::kDepth; ++level) {
      leaf += (x[tree.columns[level]] > tree.thresholds[level]).select(1 << level, Lane::Zero());
    }
    const Codes first = leaf.cast<std::int32_t>() * static_cast<std::int32_t>(outputs_);
    for (Index k = 0; k < outputs_; ++k) {
      for (Index i = 0; i < kBlockRows; ++i) predictions[k][i] += tree.leaves.data()[first[i] + k];
    }
  }
  Lane squares = Lane::Zero();
  for (Index k = 0; k < outputs_; ++k) {
    predictions[k] = predictions[k].max(least_).min(greatest_);
    const Lane residual = x[d + k] - predictions[k];
    squares += residual.square();
    if (!shares_) out[outputs_ + k] = residual;
  }
  if (shares_) out[0] = (*shares_)[0] * squares.sqrt() + (*shares_)[1] * squared_norms(x, d);
}

Ranked::Ranked(const Features& source, Indices columns, RowMatrix cuts)
    : Derived(source, columns.size(), 64.0 * static_cast<double>(columns.size())),
      columns_(std::move(columns)),
      cuts_(std::move(cuts)) {
  require(cuts_.rows() == columns_.size() && cuts_.cols() > 0, "each column must have cuts");
  require_range(columns_, source.cols());
}

void Ranked::fill(const Selection& rows, Lane* out, Lane* scratch) const {
  const Lane* x = read_source(rows, scratch);
  for (Index j = 0; j < cols(); ++j) {
    // A binary search for each row, side by side and without branches.
    const double* cuts = cuts_.row(j).data();
    const Lane& values = x[columns_[j]];
    Index below[kBlockRows] = {};
    for (Index left = cuts_.cols(); left > 0; left /= 2) {
      const Index step = (left + 1) / 2;
      DPPCORESET_UNROLL
      for (Index i = 0; i < kBlockRows; ++i)
        below[i] += (values[i] > cuts[below[i] + step - 1]) * step;
    }
    for (Index i = 0; i < kBlockRows; ++i) out[j][i] = static_cast<double>(below[i]);
    out[j] /= static_cast<double>(cuts_.cols() + 1);
  }
}

}  // namespace dppcoreset
