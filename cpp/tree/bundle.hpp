// A few vectors in single precision, side by side in lanes. Its products are quick at sizes where
// those of Eigen's matrices would spend their time on setting out.
#pragma once

#include "runtime/simd.hpp"

namespace dppcoreset {

using Floats = LaneOf<float>;

class Bundle {
 public:
  Bundle(Index count, Index d) : d_(d), lanes_(ceil_div(count, kBlockRows) * d, Floats::Zero()) {}

  // Coordinate j of the vectors of a block.
  Floats& lane(Index block, Index j) { return lanes_[block * d_ + j]; }
  auto operator[](Index i) {
    return Eigen::VectorXf::Map(lanes_[i / kBlockRows * d_].data() + i % kBlockRows, d_,
                                Eigen::InnerStride<kBlockRows>());
  }

  // From kBlockRows vectors.
  void fill(Index block, const float* const* vectors) {
    simd::read_rows(vectors, d_, &lane(block, 0));
  }

  // Of v with the vectors of a block. Two sums keep each addition from waiting for the one before.
  EIGEN_ALWAYS_INLINE Floats products(const float* v, Index block) const {
    const Floats* x = &lanes_[block * d_];
    Floats even = v[0] * x[0], odd = (d_ % 2 ? 0 : v[d_ - 1]) * x[d_ - 1];
    for (Index j = 1; j + 1 < d_; j += 2) odd += v[j] * x[j], even += v[j + 1] * x[j + 1];
    return even + odd;
  }

  // Σ_i weight_i · vector_i, over the first `blocks` blocks.
  void combine(const Floats* weights, Index blocks, float* out) const {
    for (Index j = 0; j < d_; ++j) {
      Floats sum = weights[0] * lanes_[j];
      for (Index block = 1; block < blocks; ++block) sum += weights[block] * lanes_[block * d_ + j];
      out[j] = sum.sum();
    }
  }

 private:
  Index d_;
  std::vector<Floats> lanes_;
};

}  // namespace dppcoreset
