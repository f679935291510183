// Chooses a sign s_j for each pair of rows (a_j, b_j), so that |Σ s_j (φ_a − φ_b)| is small.
//
// The search ends by negating all signs with probability ½. Each sign is therefore ±1 with
// probability exactly ½ however it was found, so the search may be greedy and in single precision.
// O(pairs × features) time for each sweep.
#pragma once

#include "balance/totals.hpp"
#include "runtime/random.hpp"

namespace dppcoreset {

// Makes up to 32 independent searches, one for each row of `aims`, which the sum should come near
// up to its sign. Bit r of word j is set if search r, modulo their number, gives pair j the sign +1
// under that bit's own coin. Consecutive pairs are balanced together, `together` of them at most,
// and such parts share the aims' squares. Rows that share a number in `own_totals`, other than −1,
// are also balanced among themselves.
SignBits balanced_signs(const Totals& totals, const IndexMatrix& pairs, const Labels& own_totals,
                        const RowMatrix& aims, Index together, int sweeps, Key key);

}  // namespace dppcoreset
