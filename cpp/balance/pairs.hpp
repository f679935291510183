// Pairs rows with near neighbours, so that choosing one of a pair changes little.
#pragma once

#include "tree/points.hpp"

namespace dppcoreset {

// `rows` are in tree order, and `runs` says to which stratum each belongs. Returns two places in
// `rows` per line, from one stratum and from one window of at most `window` consecutive rows. A
// stratum with an odd number of rows leaves its last one out.
IndexMatrix pair_neighbours(const In<Points>& points, const In<Indices>& rows,
                            const In<Indices>& runs, Index window);

// The same for all rows, which are in no order but that of the strata that `ends` marks.
IndexMatrix pair_rows(const In<Points>& points, const In<Indices>& ends);

}  // namespace dppcoreset
