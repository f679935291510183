// The passes behind k-means (`power` 2) and k-median (`power` 1).
#pragma once

#include "features/features.hpp"
#include "scores/centres.hpp"

namespace dppcoreset {

// Per centre, the weight of its rows and their weighted cost, as two columns. Also writes each
// row's cost and label, if given room for them. Distances are found in precision T.
template <class T>
Matrix assign(const Features& rows, Weights weights, const In<RowMatrix>& centres, int power,
              OptionalArray<double> costs, OptionalArray<std::int32_t> labels);

// Lloyd's steps, or Weiszfeld's for power 1, until the cost falls by less than `tolerance` of
// itself. Returns the centres and their cost.
std::pair<RowMatrix, double> refine_centres(const Features& rows, Weights weights,
                                            RowMatrix centres, int power, Index steps,
                                            double tolerance);

}  // namespace dppcoreset
