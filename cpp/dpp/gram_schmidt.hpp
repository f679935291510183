// The Gram-Schmidt update. Q is length × size, and its columns are an orthonormal basis of the
// vectors added so far. Adding one takes O(length · size) time.
#pragma once

#include "linalg/factors.hpp"

namespace dppcoreset {

class Span {
 public:
  Span(Index length, Index capacity) : basis_(length, capacity) {}

  Index size() const { return size_; }
  auto vectors() const { return basis_.leftCols(size_); }
  auto newest() const { return basis_.col(size_ - 1); }
  // |v|² − |Qᵀv|², the squared distance from v to the span.
  double residual(const Vector& v) const {
    return v.squaredNorm() - (vectors().transpose() * v).squaredNorm();
  }

  // As columns, an orthonormal basis of what is orthogonal to the span.
  Matrix complement() const { return orthogonal_complement(vectors()); }

  // Refuses v unless its part outside the span is longer than `negligible`.
  bool add(Vector v, double negligible) {
    // v ← v − Q Qᵀv, twice, because once is not enough when v is nearly in the span.
    for (int sweep = 0; sweep < 2 && size_ > 0; ++sweep) {
      overlap_.noalias() = vectors().transpose() * v;
      v.noalias() -= vectors() * overlap_;
    }
    if (!(v.norm() > negligible)) return false;
    // Q ← [Q, v / |v|]
    basis_.col(size_++) = v.normalized();
    return true;
  }

 private:
  Matrix basis_;
  Vector overlap_;
  Index size_ = 0;
};

// As columns, a basis of the span of the rows, without directions that are only rounding error.
inline Matrix span_of_rows(const In<RowMatrix>& rows) {
  constexpr double kRoundingOnly = 1e-13;  // a unit row can keep this much after it has cancelled
  Span span(rows.cols(), std::min(rows.rows(), rows.cols()));
  for (Index i = 0; i < rows.rows() && span.size() < rows.cols(); ++i) {
    span.add(rows.row(i).stableNormalized(), kRoundingOnly);
  }
  return span.vectors();
}

}  // namespace dppcoreset
