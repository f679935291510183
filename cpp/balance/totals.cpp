#include "balance/totals.hpp"

#include "features/views.hpp"
#include "passes/moments.hpp"

namespace dppcoreset {
namespace {

constexpr double kWeightImportance = 0.1;  // of the constant, whose total is the sum of the weights
constexpr float kRidgeRows = 16;  // keeps a nearly empty cell of a grid from outweighing the others
constexpr double kMostGridCells = 1e9;
constexpr Index kGridsAtOnce = 16;  // whose places fill a cache line

template <class Measure>
auto over_terms(const std::vector<DenseTerm>& terms, Measure&& measure) {
  decltype(measure(*terms[0].features)) sum = 0;
  for (const DenseTerm& term : terms) sum += measure(*term.features);
  return sum;
}

// Writes each row's cell in each grid, and its value over the root of that cell's size. Balancing
// those keeps each cell's mean. `first` is the column of `totals` that the first grid takes.
void add_grids(const Grids& grids, const Indices& rows, const Vector& weights, Index first,
               Totals& totals) {
  const Index n = rows.size(), count = grids.divisions.rows(), d = grids.ranks->cols();
  require(grids.divisions.cols() == d && grids.shifts.rows() == count && grids.shifts.cols() == d,
          "each grid must have divisions and shifts for each rank");
  const Eigen::ArrayXXd sides = grids.divisions.array().ceil() + 1;
  require(grids.divisions.minCoeff() >= 0 && sides.rowwise().prod().sum() < kMostGridCells &&
              grids.shifts.minCoeff() >= 0 && grids.shifts.maxCoeff() < 1,
          "the grids must have a moderate number of cells, and shifts in [0, 1)");
  std::vector<std::int32_t> starts{totals.place_count};
  for (Index g = 0; g < count; ++g) {
    starts.push_back(starts.back() + static_cast<std::int32_t>(sides.row(g).prod()));
  }
  totals.place_count = starts.back();

  auto places = totals.places.middleCols(first, count);
  auto values = totals.values.middleCols(first, count);
  const Subset ranks(*grids.ranks, rows), amounts(*grids.amounts, rows);
  const Joined both(ranks, amounts);
  for_each_block(both, 8.0 * static_cast<double>(count), [&](const Selection& some, Lane* x) {
    for (Index j = 0; j < d; ++j) x[j] = (x[j] > 0).select(x[j].min(1), 0);
    const Lane weight = weights_of({weights.data(), n}, some);
    for (Index g = 0; g < count; ++g) {
      Codes cell = Codes::Zero();
      for (Index j = 0; j < d; ++j) {
        if (grids.divisions(g, j) == 0) continue;
        const Lane along = x[j] * grids.divisions(g, j) + grids.shifts(g, j);
        cell = cell * static_cast<std::int32_t>(sides(g, j)) + along.cast<std::int32_t>();
      }
      const Lane value = (weight * x[d + g % amounts.cols()]).min(kFarthest).max(-kFarthest);
      for (Index i = 0; i < some.count; ++i) {
        places(some.first + i, g) = starts[g] + cell[i];
        values(some.first + i, g) = static_cast<float>(value[i]);
      }
    }
  });

  // Each grid has places of its own, so a task can take a few grids and add to the one table.
  Eigen::ArrayXf sizes = Eigen::ArrayXf::Constant(starts.back(), kRidgeRows);
  Eigen::ArrayXd squares = Eigen::ArrayXd::Zero(starts.back());
  run_tasks(ceil_div(count, kGridsAtOnce), [&](Index task) {
    const Index end = std::min(count, (task + 1) * kGridsAtOnce);
    for (Index i = 0; i < n; ++i) {
      for (Index g = task * kGridsAtOnce; g < end; ++g) {
        ++sizes[places(i, g)];
        squares[places(i, g)] += static_cast<double>(values(i, g)) * values(i, g);
      }
    }
  });
  const double total = (squares / sizes.cast<double>()).sum();
  const Eigen::ArrayXf scales =
      static_cast<float>(total > 0 ? grids.importance / std::sqrt(total / n) : 1) / sizes.sqrt();
  Chunks(n, 8.0 * static_cast<double>(count)).each([&](const Chunk& chunk) {
    for (Index i = chunk.begin; i < chunk.end; ++i) {
      for (Index g = 0; g < count; ++g) values(i, g) *= scales[places(i, g)];
    }
  });
}

}  // namespace

DenseTotals::DenseTotals(const std::vector<DenseTerm>& terms, const Indices& rows,
                         const Vector& weights)
    : Features(rows.size(), 1 + over_terms(terms, [](const Features& f) { return f.cols(); }),
               over_terms(terms, [](const Features& f) { return f.scratch_lanes(); }),
               over_terms(terms, [](const Features& f) { return f.row_work(); })),
      terms_(terms),
      rows_(rows),
      weights_(weights / weights.maxCoeff()) {
  const Vector squares = weights_.array().square();
  for (DenseTerm& term : terms_) {
    const Subset own(*term.features, rows_);
    term.importance *= inverse_spread(Weighted(own, {squares.data(), squares.size()}));
  }
  constant_ = kWeightImportance / std::sqrt(squares.mean());
}

void DenseTotals::fill(const Selection& rows, Lane* out, Lane* scratch) const {
  Index list[kBlockRows];
  for (Index i = 0; i < rows.count; ++i) list[i] = rows_[rows[i]];
  const Lane weight = weights_of({weights_.data(), weights_.size()}, rows);
  for (const auto& [features, scale] : terms_) {
    features->fill({0, rows.count, list}, out, scratch);
    const Lane factor = scale * weight;
    for (const Lane* end = out + features->cols(); out < end; ++out) *out *= factor;
  }
  *out = constant_ * weight;
}

Totals::Totals(const std::vector<DenseTerm>& terms, const std::vector<Grids>& grids,
               const Indices& rows, const Vector& weights)
    : dense(terms, rows, weights) {
  Index count = 0;
  for (const Grids& own : grids) count += own.divisions.rows();
  places.resize(rows.size(), count), values.resize(rows.size(), count);
  const Vector relative = weights / weights.maxCoeff();
  Index first = 0;
  for (const Grids& own : grids) {
    add_grids(own, rows, relative, first, *this);
    first += own.divisions.rows();
  }
}

}  // namespace dppcoreset
