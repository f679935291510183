#include "features/views.hpp"

namespace dppcoreset {

template <class T>
Multiplier<T>::Multiplier(const In<Matrix>& matrix) : cols_(matrix.cols()), panels_(matrix) {
  for (Index j = 0; j < cols_; j += kWidth) {
    const auto panel = matrix.middleCols(j, std::min<Index>(kWidth, cols_ - j));
    Index depth = matrix.rows();
    while (depth > 0 && (panel.row(depth - 1).array() == 0).all()) --depth;
    depths_.push_back(depth);
  }
}

template <class T>
void Multiplier<T>::apply(const LaneOf<T>* in, Lane* out) const {
  using namespace simd;
  for (Index first = 0; first < cols_; first += kWidth) {
    const Tile<Product, T, kBlockRows / kSize<T>, kWidth> tile(
        depths_[first / kWidth], in->data(), kBlockRows, panels_.at(first), kWidth);
    DPPCORESET_UNROLL
    for (int j = 0; j < kWidth; ++j) {
      if (first + j >= cols_) break;
      DPPCORESET_UNROLL
      for (int i = 0; i < kBlockRows / kSize<T>; ++i)
        store_wide<T>(&out[first + j][i * kSize<T>], tile.sum[j][i]);
    }
  }
}

template class Multiplier<float>;
template class Multiplier<double>;

}  // namespace dppcoreset
