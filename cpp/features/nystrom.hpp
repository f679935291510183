// The steps of pivoted Cholesky: choosing pivots in a stored kernel, and passes over all rows.
#pragma once

#include "features/features.hpp"
#include "runtime/simd.hpp"

namespace dppcoreset {

// Column j is exp(−|x − c_j|² / 2), where c_j is row j of `centres`.
class GaussianColumns final : public Derived {
 public:
  GaussianColumns(const Features& source, const In<RowMatrix>& centres);
  void fill(const Selection& rows, Lane* out, Lane* scratch) const override;

 private:
  static constexpr int kWidth = simd::by_width(1, 2, 8);

  simd::Panels<double, kWidth> centres_;
};

// Up to `most` pivots of a positive semi-definite matrix, and a row of the factor's transpose for
// each. Each of `candidates` is taken in its turn if its residual is above its bar. With no
// candidates, the largest residual is taken for as long as it is above the one bar.
std::pair<Indices, RowMatrix> take_pivots(const In<RowMatrix>& matrix,
                                          const In<Indices>& candidates, const In<Vector>& bars,
                                          Index most);

// Adds b pivots S to a factor F of the kernel K. `columns` is K_{·S}, `explained` is F F_Sᵀ or
// null, and `lower` is the b × b Cholesky factor of K_SS − F_S F_Sᵀ. Writes the new columns
// (columns − explained) lower⁻ᵀ into F from column `first` on, and takes their squares from
// `residuals`.
void extend_cholesky(const Features& columns, const Features* explained, const In<RowMatrix>& lower,
                     Index first, Out<RowMatrix> factor, Out<Vector> residuals);

}  // namespace dppcoreset
