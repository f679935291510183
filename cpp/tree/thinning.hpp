// From many rows to a pool of few with the same expected masses, and from masses to marginals.
#pragma once

#include "features/features.hpp"
#include "runtime/random.hpp"

namespace dppcoreset {

// The survivors, cell by cell: their rows, their masses, their own scores, and where each cell
// ends. Only the rows and their own scores are random. The masses, and their order, are not.
using Pool = std::tuple<Indices, Vector, Vector, Indices>;

// Scores and thins the rows in one read. A row's score is its one column of `scores` times its
// weight. Within each cell, rows duel in storage order until a survivor has the cell's level as its
// mass. Heavier rows pass unchanged. Each row's expected mass stays its score, and each cell keeps
// its total. Without `cells`, all rows are in one.
Pool thin(const Features& scores, Weights weights, OptionalArray<const std::int32_t> cells,
          const In<Vector>& levels, Key key);

// For each range of masses that `ends` marks, the least c for which Σ min(1, c · mass) reaches its
// total, or else makes every positive mass certain.
Vector marginal_scales(const In<Vector>& masses, const In<Indices>& ends, const In<Vector>& totals);

}  // namespace dppcoreset
