// A positive semi-definite matrix that is never stored: its entries are computed on demand.
#pragma once

#include <functional>

#include "features/nystrom.hpp"
#include "features/views.hpp"
#include "passes/gram.hpp"

namespace dppcoreset {

// Either the matrix is not, or its entries have more noise than was allowed for.
struct NotSemiDefinite : std::invalid_argument {
  using invalid_argument::invalid_argument;
};

struct Kernel {
  using Entries = std::function<RowMatrix(const Indices& rows, const Indices& columns)>;

  Vector diagonal;
  Entries entries;  // only the calling thread asks for them, as they may come from Python
  double noise;     // A residual under this share of its diagonal entry is rounding error.
};

// exp(−|x − x′|² / 2). `x` must outlive it.
inline Kernel gaussian_kernel(const Features& x, double noise) {
  const auto stored = [](const Features& features) {
    RowMatrix values(features.rows(), features.cols());
    materialise(features, values.data());
    return values;
  };
  const auto entries = [&x, stored](const Indices& rows, const Indices& columns) {
    const Subset some(x, rows);
    return stored(GaussianColumns(some, stored(Subset(x, columns))));
  };
  return {Vector::Ones(x.rows()), entries, noise};
}

}  // namespace dppcoreset
