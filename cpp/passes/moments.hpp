// Weighted sums down the columns of a feature map Φ.
#pragma once

#include "features/features.hpp"

namespace dppcoreset {

// A power of two near 1/size, so that scaling by it is exact; 1 for a size of 0.
double reciprocal(double size);

// Per column: least, greatest, Σ w φ and Σ w φ², as the four rows of a matrix.
Matrix column_moments(const Features& features, Weights weights);

// Per column: the mean, the deviation, and an extent between half the range and all of it. They
// neither cancel nor overflow, wherever the rows lie.
std::tuple<Vector, Vector, Vector> moments(const Features& features, Weights weights);

// Roughly one over the rows' distance from their mean, or 0 if that cannot be found.
double inverse_spread(const Features& features);

// Σ w φ^power over all entries, for a power of 1 or 2.
double power_sum(const Features& features, int power, Weights weights);

}  // namespace dppcoreset
