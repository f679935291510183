#include "features/nystrom.hpp"

namespace dppcoreset {

GaussianColumns::GaussianColumns(const Features& source, const In<RowMatrix>& centres)
    : Derived(source, centres.rows(),
              static_cast<double>(2 * centres.rows() * (source.cols() + 8))),
      centres_(centres.transpose()) {
  require(centres.cols() == source.cols(), "centres must have the columns of the rows");
}

void GaussianColumns::fill(const Selection& rows, Lane* out, Lane* scratch) const {
  using namespace simd;
  // Smaller values count as 0, because their products would be subnormal, which is slow.
  constexpr double kFarthestSquare = 460;  // a kernel of 10⁻¹⁰⁰
  const Lane* x = read_source(rows, scratch);
  for (Index first = 0; first < cols(); first += kWidth) {
    const Tile<SquaredDifference, double, kLanePackets, kWidth> tile(
        source_.cols(), x->data(), kBlockRows, centres_.at(first), kWidth);
    for (int j = 0; j < kWidth && first + j < cols(); ++j) {
      Lane squares;
      for (int i = 0; i < kLanePackets; ++i) pstoreu(&squares[i * kSize<double>], tile.sum[j][i]);
      const Lane values = (-0.5 * squares.min(kFarthestSquare)).exp();
      out[first + j] = (squares < kFarthestSquare).select(values, 0.0);
    }
  }
}

std::pair<Indices, RowMatrix> take_pivots(const In<RowMatrix>& matrix,
                                          const In<Indices>& candidates, const In<Vector>& bars,
                                          Index most) {
  const bool largest_first = candidates.size() == 0;
  require(matrix.rows() == matrix.cols() && matrix.size() > 0 && most >= 0 &&
              bars.size() == (largest_first ? 1 : candidates.size()),
          "the matrix must be square, and each candidate must have a bar");
  require_range(candidates, matrix.rows());
  Vector residuals = matrix.diagonal();
  RowMatrix factor(most, matrix.cols());
  Indices pivots(most);
  Index rank = 0;
  for (Index turn = 0; rank < most && (largest_first || turn < candidates.size()); ++turn) {
    checkpoint(static_cast<double>(rank) / static_cast<double>(most));
    Index pivot = largest_first ? 0 : candidates[turn];
    if (largest_first && !(residuals.maxCoeff(&pivot) > bars[0])) break;
    if (!largest_first && !(residuals[pivot] > bars[turn])) continue;
    auto row = factor.row(rank);
    row = matrix.row(pivot);
    for (Index k = 0; k < rank; ++k) row -= factor(k, pivot) * factor.row(k);
    row /= std::sqrt(residuals[pivot]);
    residuals -= row.transpose().cwiseAbs2();
    residuals[pivots[rank++] = pivot] = 0;
  }
  return {pivots.head(rank), factor.topRows(rank)};
}

void extend_cholesky(const Features& columns, const Features* explained, const In<RowMatrix>& lower,
                     Index first, Out<RowMatrix> factor, Out<Vector> residuals) {
  const Index n = columns.rows(), b = columns.cols();
  require(lower.rows() == b && lower.cols() == b && factor.rows() == n && residuals.size() == n &&
              (!explained || (explained->rows() == n && explained->cols() == b)),
          "there must be one row per row and one column per pivot");
  require(first >= 0 && first <= factor.cols() - b, "the new columns must fit in the factor");
  auto out = factor.middleCols(first, b);
  const double work = static_cast<double>(b * b) + (explained ? explained->row_work() : 0);
  Chunks(n, columns.row_work() + work).each([&](const Chunk& chunk) {
    Reader read(columns);
    std::optional<Reader> read_explained;
    if (explained) read_explained.emplace(*explained);
    chunk.for_blocks([&](const Selection& rows) {
      Lane* block = read(rows);
      const Lane* known = explained ? (*read_explained)(rows) : nullptr;
      // Forward substitution. A product with the inverse would lose the digits of small pivots.
      for (Index j = 0; j < b; ++j) {
        if (known) block[j] -= known[j];
        block[j] = (block[j] - dot(block, lower.row(j).data(), j)) / lower(j, j);
      }
      residuals.segment(rows.first, rows.count).array() -= squared_norms(block, b).head(rows.count);
      if (rows.is_full_run()) {
        simd::write_rows(block, b, &out(rows.first, 0), out.outerStride());
      } else {
        for (Index i = 0; i < rows.count; ++i) out.row(rows[i]) = row_of(block, i, b);
      }
    });
  });
}

}  // namespace dppcoreset
