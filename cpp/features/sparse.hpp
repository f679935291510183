// Rows in compressed sparse row form, read in place. Each row lists a column at most once, and all
// values are finite.
#pragma once

#include <numeric>

#include "features/features.hpp"
#include "runtime/random.hpp"
#include "runtime/simd.hpp"

namespace dppcoreset {

// Row i holds values[p] in column columns[p], for p from starts[i] up to starts[i + 1]. As
// features, the rows are made dense one block at a time.
class SparseRows : public Features {
 public:
  template <class I>
  SparseRows(const In<Eigen::VectorX<I>>& starts, const In<Eigen::VectorX<I>>& columns,
             const In<Vector>& values, Index cols, I /* the type of the indices */)
      : Features(starts.size() - 1, cols, 0, 8.0 * static_cast<double>(cols)),
        starts_(starts.data()),
        columns_(columns.data()),
        values_(values.data()),
        long_indices_(sizeof(I) == sizeof(std::int64_t)),
        entries_(values.size()) {
    require(starts.size() > 0 && columns.size() == entries_, "there must be one column per value");
    require(std::is_sorted(starts.begin(), starts.end()), "the rows must be in order");
    require_range(starts, entries_ + 1);
    require_range(columns, cols);
  }

  double entries_per_row() const {
    return static_cast<double>(entries_) / static_cast<double>(std::max<Index>(rows(), 1));
  }

  // Calls body(column, value) for each stored entry of the row.
  template <class Body>
  void for_entries(Index row, Body&& body) const {
    for (Index p = at(starts_, row), end = at(starts_, row + 1); p < end; ++p) {
      body(at(columns_, p), values_[p]);
    }
  }

  // The first cache lines, after which the processor follows by itself.
  void prefetch_entries(Index row) const {
    const Index first = at(starts_, row);
    for (const Index bytes : {0, 64, 128}) {
      simd::prefetch_at(values_ + first, bytes);
      simd::prefetch_at(columns_, first * (long_indices_ ? 8 : 4) + bytes);
    }
  }

  void fill(const Selection& rows, Lane* out, Lane*) const override {
    std::fill_n(out, cols(), Lane::Zero());
    for (Index i = 0; i < kBlockRows; ++i) {
      for_entries(rows[i], [&](Index j, double value) { out[j][i] = value; });
    }
  }

 private:
  Index at(const void* indices, Index place) const {
    return long_indices_ ? static_cast<const std::int64_t*>(indices)[place]
                         : static_cast<const std::int32_t*>(indices)[place];
  }

  const void *starts_, *columns_;
  const double* values_;
  bool long_indices_;
  Index entries_;
};

// A sparse random projection of the rows times `unit` (Kane and Nelson, 2014). Each column is added
// to one coordinate of each band, with a sign. A hash of the column chooses both, so no matrix is
// stored, and every chunk of a stream is projected alike.
class RoughProjection final : public Features {
 public:
  RoughProjection(const SparseRows& source, double unit)
      : Features(source.rows(), kBands * kBandWidth, 0,
                 kBands * (kBandWidth + 8 * source.entries_per_row())),
        source_(source),
        unit_(unit) {}

  void fill(const Selection& rows, Lane* out, Lane*) const override {
    for (Index i = 0; rows.list && i < rows.count; ++i) source_.prefetch_entries(rows[i]);
    std::fill_n(out, cols(), Lane::Zero());
    for (Index i = 0; i < kBlockRows; ++i) {
      source_.for_entries(rows[i], [&](Index j, double value) {
        const double either_sign[] = {value * unit_, -value * unit_};
        Key bits = Random(static_cast<Key>(j)).key();
        DPPCORESET_UNROLL
        for (Index band = 0; band < kBands; ++band, bits /= 2 * kBandWidth) {
          const auto place = static_cast<Index>(bits / 2 % kBandWidth);
          out[band * kBandWidth + place][i] += either_sign[bits % 2];
        }
      });
    }
  }

 private:
  // With several bands, two columns are very unlikely to be confused in all of them.
  static constexpr Index kBands = 4, kBandWidth = 32;

  const SparseRows& source_;
  double unit_;
};

// Each row's distance to each dense centre c, to the `power` 1 or 2, in time that follows its
// entries.
//   |x − c|² = Σ_stored (x_j − c_j)² + (|c|² − Σ_stored c_j²)
// The bracket could cancel. So each c_j² is split into a coarse part, on a grid on which all sums
// are exact, and a fine rest.
class SparseDistances final : public Features {
 public:
  // `centres` must outlive this object.
  SparseDistances(const SparseRows& source, const In<RowMatrix>& centres, int power)
      : Features(source.rows(), centres.rows(), 0,
                 16 * source.entries_per_row() * static_cast<double>(centres.rows())),
        source_(source),
        power_(power) {
    require(centres.cols() == source.cols(), "centres must have the columns of the rows");
    for (Index c = 0; c < centres.rows(); ++c) {
      const double* values = centres.row(c).data();
      const double grid = 2 * std::inner_product(values, values + source.cols(), values, 0.0);
      Centre& centre = centres_.emplace_back(Centre{values, grid, {}});
      for (Index j = 0; j < source.cols(); ++j) centre.add(j, centre.total);
    }
  }

  void fill(const Selection& rows, Lane* out, Lane*) const override {
    for (const Centre& centre : centres_) {
      for (Index i = 0; i < kBlockRows; ++i) {
        double stored = 0;
        Split covered;
        source_.for_entries(rows[i], [&](Index j, double value) {
          stored += (value - centre.values[j]) * (value - centre.values[j]);
          centre.add(j, covered);
        });
        const double rest =
            (centre.total.coarse - covered.coarse) + (centre.total.fine - covered.fine);
        (*out)[i] = std::isfinite(rest) ? stored + std::max(rest, 0.0) : kInfinity;
      }
      if (power_ == 1) *out = out->sqrt();
      ++out;
    }
  }

 private:
  struct Split {
    double coarse = 0, fine = 0;
  };
  struct Centre {
    const double* values;
    double grid;  // adding this rounds a square to the grid
    Split total;

    void add(Index j, Split& sum) const {
      // A fused multiply-add would round the two parts from different squares.
      const volatile double square = values[j] * values[j];
      const double coarse = (square + grid) - grid;
      sum.coarse += coarse;
      sum.fine += square - coarse;
    }
  };

  const SparseRows& source_;
  int power_;
  std::vector<Centre> centres_;
};

}  // namespace dppcoreset
