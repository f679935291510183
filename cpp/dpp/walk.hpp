// The down-up walk to the m-DPP of diag(q) K diag(q): drop a row at random, and add one in
// proportion to q² times its residual, which is its squared distance from the span of the others.
//
// Rows are proposed in proportion to a bound on that, at first q² K_ii. A row that is refused has
// its bound lowered for the rest of the step, so steep qualities and copies cannot stall the walk.
#pragma once

#include "dpp/kernel.hpp"
#include "runtime/random.hpp"

namespace dppcoreset {

// m rows after `steps` steps, or fewer if the kernel's numerical rank runs out.
// `masses` are in proportion to q² K_ii.
Indices sample_by_walk(const Kernel& kernel, const In<Vector>& masses, Index m, Index steps,
                       Key key);

}  // namespace dppcoreset
