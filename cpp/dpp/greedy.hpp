// The greedy most probable subset of diag(q) L diag(q): pivoted Cholesky, largest pivot first.
#pragma once

#include "dpp/kernel.hpp"

namespace dppcoreset {

// Up to m rows that follow `given`, in the order picked. There are fewer if the rank runs out.
// `rows` is L if `is_kernel`, and otherwise Ψ with L = Ψ Ψᵀ. `precision` is that of its entries.
Indices greedy_subset(const Features& rows, bool is_kernel, Weights quality,
                      const In<Indices>& given, Index m, double precision);

// The same for a kernel whose entries are computed as they are needed.
Indices greedy_points(const Kernel& kernel, Weights quality, const In<Indices>& given, Index m);

}  // namespace dppcoreset
