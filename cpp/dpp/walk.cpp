#include "dpp/walk.hpp"

#include <Eigen/Jacobi>

namespace dppcoreset {
namespace {

constexpr Index kFewestProposals = 4, kMostProposals = 1024;  // whose entries are asked for at once
// If a first row takes more proposals, so little of the kernel is left that every step would.
constexpr Index kHopeless = 50000;

// Draws a leaf in proportion to its mass. Sums are made anew and never subtracted from, so taking
// a huge mass away leaves the others exact.
class SumTree {
 public:
  explicit SumTree(const In<Vector>& masses) : n_(masses.size()), sums_(2 * n_) {
    sums_.tail(n_) = masses;
    for (Index i = n_ - 1; i > 0; --i) sums_[i] = sums_[2 * i] + sums_[2 * i + 1];
  }
  bool is_empty() const { return !(sums_[1] > 0); }
  double mass(Index leaf) const { return sums_[n_ + leaf]; }
  void set(Index leaf, double mass) {
    sums_[n_ + leaf] = mass;
    for (Index i = (n_ + leaf) / 2; i > 0; i /= 2) sums_[i] = sums_[2 * i] + sums_[2 * i + 1];
  }
  Index draw(Random& random) const {
    Index i = 1;
    for (double target = random.uniform() * sums_[1]; i < n_;) {
      i *= 2;
      if (target >= sums_[i] && sums_[i + 1] > 0) target -= sums_[i++];
    }
    return i - n_;
  }

 private:
  Index n_;
  Vector sums_;
};

// The chosen rows, and the Cholesky factor L of their cosines.
class Walk {
 public:
  Walk(const Kernel& kernel, const In<Vector>& masses, Index m, Key key)
      : kernel_(kernel), masses_(masses), bounds_(masses), random_(key), rows_(m), lower_(m, m) {}

  Indices rows() const { return rows_.head(size_); }

  // False if no row lies outside the span, or none was found in `patience` proposals.
  bool up(Index patience) {
    lowered_.clear();
    bool found = false;
    for (Index count = kFewestProposals, made = 0; !found && made < patience && !bounds_.is_empty();
         made += count, count = std::min(2 * count, kMostProposals)) {
      found = try_some(count);
    }
    for (const Index row : lowered_) bounds_.set(row, masses_[row]);
    if (found) bounds_.set(rows_[size_ - 1], 0);
    return found;
  }

  // The later rows of L move up, and rotations of its columns make it triangular again.
  void down() {
    const Index place = random_.below(size_--);
    bounds_.set(rows_[place], masses_[rows_[place]]);
    for (Index k = place; k < size_; ++k) {
      rows_[k] = rows_[k + 1];
      lower_.row(k).head(k + 2) = lower_.row(k + 1).head(k + 2);
    }
    for (Index k = place; k < size_; ++k) {
      Eigen::JacobiRotation<double> rotation;
      rotation.makeGivens(lower_(k, k), lower_(k, k + 1));
      lower_.middleRows(k, size_ - k).applyOnTheRight(k, k + 1, rotation);
    }
  }

 private:
  bool try_some(Index count) {
    Indices proposed(count);
    Vector bars(count);  // A row is accepted if its residual's share is above its bar.
    for (Index i = 0; i < count; ++i) {
      const Index row = proposed[i] = bounds_.draw(random_);
      bars[i] = std::max(random_.uniform() * (bounds_.mass(row) / masses_[row]), kernel_.noise);
    }
    const RowMatrix entries = size_ ? kernel_.entries(proposed, rows()) : RowMatrix(count, 0);
    auto own = lower_.row(size_);
    for (Index i = 0; i < count; ++i) {
      const Index row = proposed[i];
      // The residual only falls, so the substitution may stop once it is under the bar.
      const double length = std::sqrt(kernel_.diagonal[row]);
      const double enough = count < kMostProposals ? bars[i] : 0;
      double residual = 1;
      for (Index k = 0; k < size_ && residual > enough; ++k) {
        const double cosine = entries(i, k) / length / std::sqrt(kernel_.diagonal[rows_[k]]);
        own[k] = (cosine - own.head(k).dot(lower_.row(k).head(k))) / lower_(k, k);
        residual -= own[k] * own[k];
      }
      require(residual > -std::sqrt(std::sqrt(kernel_.noise)),
              "kernel must be positive semi-definite.");
      if (residual > bars[i]) {
        own[size_] = std::sqrt(residual);
        rows_[size_++] = row;
        return true;
      }
      const double bound = residual > kernel_.noise ? masses_[row] * residual : 0;
      bounds_.set(row, std::min(bound, bounds_.mass(row)));
      lowered_.push_back(row);
    }
    return false;
  }

  const Kernel& kernel_;
  const In<Vector>& masses_;
  SumTree bounds_;
  Random random_;
  Indices rows_;
  RowMatrix lower_;
  Index size_ = 0;
  std::vector<Index> lowered_;
};

}  // namespace

Indices sample_by_walk(const Kernel& kernel, const In<Vector>& masses, Index m, Index steps,
                       Key key) {
  require(masses.size() == kernel.diagonal.size() && m > 0 && m <= masses.size(),
          "there must be a mass for each row, and at least m rows");
  Walk walk(kernel, masses, m, key);
  for (Index step = -m; step < steps; ++step) {
    if (step >= 0) walk.down();
    if (!walk.up(step < 0 ? kHopeless : std::numeric_limits<Index>::max())) break;
    checkpoint(static_cast<double>(step + m) / static_cast<double>(steps + m));
  }
  Indices rows = walk.rows();
  std::sort(rows.begin(), rows.end());
  return rows;
}

}  // namespace dppcoreset
