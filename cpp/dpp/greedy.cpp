// Let u_i be row i at unit length, and r_i its squared distance from the span of the t rows picked.
// Picking i multiplies the determinant by (q_i · length_i)² r_i. Qualities and lengths enter only
// the log of that gain, never the factorisation, so they cost no digits however steep they are.
//
// A gain can only fall, so an old one is a bound, and a row is brought up to date only when its
// bound could win. At worst that takes O(n m p) time for features, and O(n m²) for a kernel.
#include "dpp/greedy.hpp"

#include <string>

#include "dpp/gram_schmidt.hpp"
#include "runtime/simd.hpp"

namespace dppcoreset {
namespace {

// The factorisation so far. The first seen_i pivots have been taken out of residual r_i.
class LazyCholesky {
 public:
  virtual ~LazyCholesky() = default;

  Index size() const { return static_cast<Index>(pivots_.size()); }
  bool is_full() const { return size() == lower_.rows(); }
  double length(Index i) const { return lengths_[i]; }
  bool is_current(Index i) const { return seen_[i] == size(); }
  // r_i, or 0 if it is only rounding error.
  double residual(Index i) const { return residuals_[i] > noise_ ? residuals_[i] : 0; }

  // Brings these rows up to date.
  virtual void update(const Index* list, Index count) = 0;
  // Makes a current row the next pivot, unless rounding could explain its residual.
  virtual bool add(Index row) = 0;

 protected:
  LazyCholesky(Index n, Index capacity, double noise)
      : noise_(noise),
        lengths_(n),
        residuals_(Vector::Ones(n)),
        seen_(Indices::Zero(n)),
        lower_(capacity, capacity) {}

  // The error that the entries' rounding leaves in the residual of a row with these coordinates.
  // It grows with a, the combination of the pivots' rows that is nearest to the row.
  double doubt(const Vector& coordinates) const {
    Vector a = coordinates;
    for (Index k = size() - 1; k >= 0; --k) {
      a[k] /= lower_(k, k);
      a.head(k) -= a[k] * lower_.row(k).head(k).transpose();
    }
    return noise_ * (1 + a.squaredNorm());
  }

  bool accept(Index row, const Vector& coordinates) {
    if (!(residuals_[row] > doubt(coordinates))) return false;
    lower_.row(size()).head(size()) = coordinates;
    lower_(size(), size()) = std::sqrt(residuals_[row]);
    pivots_.push_back(row);
    return true;
  }

  double noise_;
  Vector lengths_, residuals_;
  Indices seen_;
  std::vector<Index> pivots_;
  RowMatrix lower_;  // the Cholesky factor of the pivots' own kernel
};

// With an orthonormal basis e_k of the pivots, r_i = 1 − Σ (e_k · u_i)². O(n + m p) memory.
class FeatureCholesky final : public LazyCholesky {
 public:
  FeatureCholesky(const Features& rows, Index capacity, double precision)
      : LazyCholesky(rows.rows(), capacity, 4 * precision * precision),
        rows_(rows),
        read_(rows),
        span_(rows.cols(), capacity),
        panels_(RowMatrix::Zero(ceil_div(capacity, kWidth) * rows.cols(), kWidth)) {
    for_each_block(rows, 0, [&](const Selection& some, const Lane* block) {
      Lane lengths = squared_norms(block, rows.cols()).sqrt();
      for (Index i = 0; i < some.count; ++i) {
        if (lengths[i] > 1 / kSquarable && lengths[i] < kSquarable) continue;
        lengths[i] = Vector(row_of(block, i, rows.cols())).stableNorm();
        require(lengths[i] < kInfinity, "The length of a row of features overflows. Rescale them.");
      }
      store(lengths, some, lengths_.data());
    });
  }

  void update(const Index* list, Index count) override {
    const Chunks chunks(count, rows_.row_work() + static_cast<double>(kWidth * rows_.cols()));
    const auto run = [&](const Chunk& chunk, Reader& read) {
      chunk.for_blocks([&](const Selection& some) { update_block(some, read(some)); }, list);
    };
    // New buffers would cost more than the few rows of a usual step.
    if (chunks.count() == 1) return run(chunks[0], read_);
    chunks.each([&](const Chunk& chunk) {
      Reader read(rows_);
      run(chunk, read);
    });
  }

  bool add(Index row) override {
    const Vector unit = row_of(read_({0, 1, &row}), 0, rows_.cols()) / lengths_[row];
    const Index k = size();
    if (!accept(row, span_.vectors().transpose() * unit)) return false;
    require(span_.add(unit, 0), "a pivot must lie outside the span");
    panels_.col(k % kWidth).segment(k / kWidth * unit.size(), unit.size()) = span_.newest();
    return true;
  }

 private:
  static constexpr int kWidth = simd::by_width(1, 3, 8);
  static constexpr double kSquarable = 1e140;  // squares beyond this may overflow or lose digits
  static constexpr double kCancelled = 1e-6;   // 1 − Σ c² has ten digits left at this value

  void update_block(const Selection& some, Lane* block) {
    using namespace simd;
    const Index p = rows_.cols();
    Lane lengths, residuals, seen;
    for (Index i = 0; i < kBlockRows; ++i) {
      lengths[i] = lengths_[some[i]];
      residuals[i] = residuals_[some[i]];
      seen[i] = static_cast<double>(seen_[some[i]]);
    }
    for (Index first = Index(seen.minCoeff()) / kWidth * kWidth; first < size(); first += kWidth) {
      const Tile<Product, double, kLanePackets, kWidth> tile(p, block->data(), kBlockRows,
                                                             panels_.data() + first * p, kWidth);
      for (int j = 0; j < kWidth && first + j < size(); ++j) {
        Lane along;
        for (int i = 0; i < kLanePackets; ++i) pstoreu(&along[i * kSize<double>], tile.sum[j][i]);
        // r ← r − (e_k · u)², in the rows that have not seen e_k
        along = (seen <= static_cast<double>(first + j)).select(along / lengths, 0.0);
        residuals -= along.square();
      }
    }
    if (residuals.minCoeff() < kCancelled) {
      residuals = (residuals < kCancelled).select(project_out(block, lengths), residuals);
    }
    for (Index i = 0; i < some.count; ++i) {
      residuals_[some[i]] = residuals[i];
      seen_[some[i]] = size();
    }
  }

  // |u − Σ (e_k · u) e_k|², which resolves angles down to ε, where 1 − Σ c² stops at √ε.
  Lane project_out(Lane* block, const Lane& lengths) const {
    const Index p = rows_.cols();
    for (Index j = 0; j < p; ++j) block[j] /= lengths;
    for (Index k = 0; k < size(); ++k) {
      const double* direction = span_.vectors().col(k).data();
      const Lane along = dot(block, direction, p);
      for (Index j = 0; j < p; ++j) block[j] -= direction[j] * along;
    }
    return squared_norms(block, p);
  }

  const Features& rows_;
  Reader read_;
  Span span_;
  RowMatrix panels_;  // the basis again, kWidth vectors at a time, as Tile reads it
};

// Row i of the factor C grows as far as it is needed, and r_i = 1 − |C_i|². O(n m) memory.
class KernelCholesky final : public LazyCholesky {
 public:
  KernelCholesky(const Kernel& kernel, Index capacity)
      : LazyCholesky(kernel.diagonal.size(), capacity, kernel.noise),
        kernel_(kernel),
        factor_(kernel.diagonal.size(), capacity) {
    if (Index row; kernel.diagonal.minCoeff(&row) < 0) refuse_as_indefinite(row);
    lengths_ = kernel.diagonal.cwiseSqrt();
  }

  void update(const Index* list, Index count) override {
    // Rows that have seen as many pivots need the same entries.
    Indices rows = Indices::Map(list, count);
    std::stable_sort(rows.begin(), rows.end(),
                     [&](Index a, Index b) { return seen_[a] < seen_[b]; });
    for (Index start = 0, some = 0; start < count; start += some) {
      const Index first = seen_[rows[start]], half_seen = (first + size()) / 2;
      if (first == size()) break;
      for (some = 0; start + some < count && some * (size() - first) < kEntriesAtOnce;) {
        if (seen_[rows[start + some]] > half_seen) break;
        ++some;
      }
      const RowMatrix entries =
          kernel_.entries(rows.segment(start, some), pivots().tail(size() - first));
      Chunks(some, static_cast<double>(entries.cols() * size())).each([&](const Chunk& chunk) {
        Block block(size());
        chunk.for_blocks(
            [&](const Selection& own) {
              update_block(own, entries.middleRows(own.first, own.count), block.data());
            },
            &rows[start]);
      });
    }
  }

  bool add(Index row) override {
    if (size() > 0) {
      const Indices one = Indices::Constant(1, row);
      const Vector gaps =
          kernel_.entries(one, pivots()).transpose() - kernel_.entries(pivots(), one);
      const double gap =
          gaps.cwiseQuotient(lengths_(pivots())).cwiseAbs().maxCoeff() / lengths_[row];
      if (gap > kBeyondRounding * noise_) throw std::invalid_argument(refusal("symmetric", row));
    }
    return accept(row, factor_.row(row).head(size()));
  }

 private:
  // A computed kernel may be off by many roundings, and must not be refused for that.
  static constexpr double kBeyondRounding = 1000;
  static constexpr Index kEntriesAtOnce = 1 << 19;

  Indices::ConstMapType pivots() const { return Indices::Map(pivots_.data(), size()); }

  // `entries` are the rows' with the last pivots. A row that has seen some of those gets the same
  // coordinates again.
  void update_block(const Selection& some, const In<RowMatrix>& entries, Lane* own) {
    const Index first = size() - entries.cols();
    const double *known[kBlockRows], *fresh[kBlockRows];
    Lane lengths;
    for (Index i = 0; i < kBlockRows; ++i) {
      known[i] = &factor_(some[i], 0);
      fresh[i] = entries.row(std::min(i, some.count - 1)).data();
      lengths[i] = lengths_[some[i]];
    }
    simd::read_rows(known, first, own);
    simd::read_rows(fresh, entries.cols(), own + first);
    for (Index k = first; k < size(); ++k) {
      // C_ik = (u_i · u_pivot − Σ_{j<k} C_ij C_pivot,j) / C_pivot,k
      const Lane cosines = own[k] / (lengths_[pivots_[k]] * lengths);
      own[k] = (cosines - dot(own, lower_.row(k).data(), k)) * (1 / lower_(k, k));
    }
    const Lane residuals = 1 - squared_norms(own, size());
    for (Index i = 0; i < some.count; ++i) {
      const Index row = some[i];
      factor_.row(row).segment(first, entries.cols()) = row_of(own + first, i, entries.cols());
      residuals_[row] = residuals[i], seen_[row] = size();
      const double deficit = -residuals[i] / kBeyondRounding;
      if (!(deficit < noise_ || deficit < doubt(factor_.row(row).head(size())))) {
        refuse_as_indefinite(row);
      }
    }
  }

  static std::string refusal(const std::string& property, Index row) {
    return "kernel must be " + property + ", but row " + std::to_string(row) +
           " shows that it is not.";
  }
  [[noreturn]] static void refuse_as_indefinite(Index row) {
    throw NotSemiDefinite(refusal("positive semi-definite", row));
  }

  const Kernel& kernel_;
  RowMatrix factor_;
};

// A stored matrix as a Kernel. An entry is read from the row of its column, and each row once.
Kernel stored_kernel(const Features& matrix, double noise) {
  require(matrix.rows() == matrix.cols(), "the kernel must be square");
  Vector diagonal(matrix.rows());
  for_each_block(matrix, 0, [&](const Selection& some, const Lane* block) {
    for (Index i = 0; i < some.count; ++i) diagonal[some[i]] = block[some[i]][i];
  });
  auto entries = [&matrix, known = std::map<Index, Vector>()](const Indices& rows,
                                                              const Indices& columns) mutable {
    RowMatrix values(rows.size(), columns.size());
    for (Index j = 0; j < columns.size(); ++j) {
      Vector& own = known[columns[j]];
      if (own.size() == 0) own = row_of(Reader(matrix)({0, 1, &columns[j]}), 0, matrix.cols());
      values.col(j) = own(rows);
    }
    return values;
  };
  return {diagonal, entries, noise};
}

// The log of each row's last known gain, and the largest in each run of rows. A heap would be
// simpler, but under flat qualities most rows pass through it, one by one and in no order.
class LazyGains {
 public:
  LazyGains(LazyCholesky& cholesky, Weights quality, Index n)
      : cholesky_(cholesky),
        run_(1 + static_cast<Index>(std::sqrt(static_cast<double>(n)) / 4)),
        first_(n),
        tops_(ceil_div(n, run_)) {
    for (Index i = 0; i < n; ++i) {
      first_[i] = std::log(cholesky.length(i)) + (quality ? std::log(quality.data[i]) : 0);
    }
    gains_ = first_;
    for (Index run = 0; run < tops_.size(); ++run) refresh_top(run);
  }

  void remove(Index row) {
    gains_[row] = -kInfinity;
    refresh_top(row / run_);
  }

  // The first of the rows with the largest gain, if any has a gain.
  std::optional<Index> best() {
    // Ever more of the largest bounds are looked at, until no other can reach the best gain.
    double found = std::numeric_limits<double>::lowest();
    for (Index count = kBlockRows;; count *= 4) {
      const double floor = std::max(found, nth_top(count));
      found = std::max(found, update_down_to(floor));
      if (found >= tops_.maxCoeff() && found >= floor) break;
    }
    const Index run = std::find(tops_.begin(), tops_.end(), found) - tops_.begin();
    if (run == tops_.size()) return {};
    return std::find(gains_.begin() + run * run_, gains_.end(), found) - gains_.begin();
  }

 private:
  Index end_of(Index run) const { return std::min(gains_.size(), (run + 1) * run_); }

  void refresh_top(Index run) {
    tops_[run] = gains_.segment(run * run_, end_of(run) - run * run_).maxCoeff();
  }

  double nth_top(Index count) {
    if (count > tops_.size()) return -kInfinity;
    largest_.resize(count);
    std::partial_sort_copy(tops_.data(), tops_.data() + tops_.size(), largest_.begin(),
                           largest_.end(), std::greater<>());
    return largest_.back();
  }

  // Updates every row whose bound reaches `floor`, and returns the largest of their gains.
  double update_down_to(double floor) {
    double found = -kInfinity;
    stale_.clear();
    runs_.clear();
    for (Index run = 0; run < tops_.size(); ++run) {
      if (tops_[run] < floor) continue;
      runs_.push_back(run);
      for (Index i = run * run_, end = end_of(run); i < end; ++i) {
        if (gains_[i] < floor) continue;
        if (cholesky_.is_current(i)) {
          found = std::max(found, gains_[i]);
        } else {
          stale_.push_back(i);
        }
      }
    }
    cholesky_.update(stale_.data(), static_cast<Index>(stale_.size()));
    for (const Index i : stale_) {
      gains_[i] = first_[i] + std::log(cholesky_.residual(i)) / 2;
      found = std::max(found, gains_[i]);
    }
    for (const Index run : runs_) refresh_top(run);
    return found;
  }

  LazyCholesky& cholesky_;
  Index run_;
  Vector first_, gains_, tops_;
  std::vector<double> largest_;
  std::vector<Index> stale_, runs_;
};

Indices pick_greedily(LazyCholesky&& cholesky, Index n, Weights quality, const In<Indices>& given,
                      Index m) {
  LazyGains gains(cholesky, quality, n);
  for (const Index row : given) {
    gains.remove(row);
    if (cholesky.length(row) == 0 || cholesky.is_full()) continue;
    cholesky.update(&row, 1);
    cholesky.add(row);
    checkpoint(0);
  }
  Indices picked(m);
  Index count = 0;
  while (count < m && !cholesky.is_full()) {
    const std::optional<Index> row = gains.best();
    if (!row) break;
    gains.remove(*row);
    if (cholesky.add(*row)) picked[count++] = *row;
    checkpoint(static_cast<double>(count) / static_cast<double>(m));
  }
  return picked.head(count);
}

}  // namespace

Indices greedy_points(const Kernel& kernel, Weights quality, const In<Indices>& given, Index m) {
  const Index n = kernel.diagonal.size();
  require(m >= 0 && m <= n, "m must lie between 0 and the number of rows");
  require_weights(quality, n);
  require_range(given, n);
  return pick_greedily(KernelCholesky(kernel, std::min(m + given.size(), n)), n, quality, given, m);
}

Indices greedy_subset(const Features& rows, bool is_kernel, Weights quality,
                      const In<Indices>& given, Index m, double precision) {
  const Index n = rows.rows();
  require(m >= 0 && m <= n, "m must lie between 0 and the number of rows");
  require_weights(quality, n);
  require_range(given, n);
  const Index capacity = std::min({m + given.size(), n, rows.cols()});
  // The arithmetic here adds a few roundings of its own to those of the entries.
  precision = std::max(precision, 16 * std::numeric_limits<double>::epsilon());
  return is_kernel
             ? greedy_points(stored_kernel(rows, 4 * precision), quality, given, m)
             : pick_greedily(FeatureCholesky(rows, capacity, precision), n, quality, given, m);
}

}  // namespace dppcoreset
