// The balanced sampler: round the masses to a few bits, then clear those bits one by one.
//
// 1. Duels in tree order round each mass to a whole number of units of 2⁻ᴸ.
// 2. For each bit, from the lowest: the rows that have it set are paired with near neighbours, and
//    one row of each pair hands it to the other. The directions are chosen together, so that the
//    changes to the loss's features cancel, and a coin then reverses them all.
//
// Each step keeps every row's expected mass and each cell's total, so the marginals are exact.
#pragma once

#include "balance/totals.hpp"
#include "passes/variance.hpp"

namespace dppcoreset {

// Rows with masses strictly between 0 and 1, and what is known of them.
struct Candidates {
  In<Points> points;   // near each other if the loss finds the rows alike
  In<Vector> masses;   // with a whole sum in each cell
  In<Vector> weights;  // those that the rows would get
  In<Vector> thinned;  // the share of each row's squared term that thinning added to the variance
  In<Indices> ends;    // of the cells
};

// `n` is the number of rows that the candidates stand for.
Drawn sample_balanced(const Candidates& candidates, const std::vector<DenseTerm>& terms,
                      const std::vector<Grids>& grids, Index n, int levels, Key key);

}  // namespace dppcoreset
