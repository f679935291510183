// Draws from the same law as chain_rule.hpp, without updating the residuals r_i. Row i is proposed
// in proportion to a fixed bound b_i ≥ |u_i|² ≥ r_i, and accepted with probability r_i / b_i.
// (Barthelmé, Tremblay and Amblard, AISTATS 2023.)
//
// Given some rows, the others follow the projection DPP of U C, where C is an orthonormal basis of
// what those rows do not span. So whenever half of the rows are drawn, the basis loses half of its
// columns, and the many late proposals are cheap. With tight bounds a draw takes O(m³) time.
#pragma once

#include "features/features.hpp"
#include "runtime/categorical.hpp"

namespace dppcoreset {

// U is `features`, times `transform` if there is one: n × m, with orthonormal columns.
// b_i is `bounds` times `bound_scale`.
Indices sample_by_accept_reject(const Features& features, std::optional<Matrix> transform,
                                const Categorical& bounds, double bound_scale, Key key);

}  // namespace dppcoreset
