// The features whose totals a balanced draw keeps: what each row would add to them, if drawn.
#pragma once

#include "features/features.hpp"
#include "tree/points.hpp"

namespace dppcoreset {

// Some features of the rows, for a weight of 1, and their spread beside that of other terms.
struct DenseTerm {
  const Features* features;
  double importance;
};

// Sums within the cells of many random grids, as trees and neighbourhoods take them.
//
// Grid g has `divisions(g, j)` cells along column j of `ranks`, which lie in [0, 1), shifted by
// `shifts(g, j)` of a cell. 0 divisions leave a column out. It sums column g, modulo their number,
// of `amounts`.
struct Grids {
  const Features *ranks, *amounts;
  RowMatrix divisions, shifts;
  double importance;
};

// The terms side by side, each scaled to its importance, and a constant; all times the weight.
class DenseTotals final : public Features {
 public:
  DenseTotals(const std::vector<DenseTerm>& terms, const Indices& rows, const Vector& weights);
  void fill(const Selection& rows, Lane* out, Lane* scratch) const override;

 private:
  std::vector<DenseTerm> terms_;  // with the scale that gives each its importance
  const Indices& rows_;
  Vector weights_;
  double constant_;
};

// For these rows of the terms and grids, which would get these weights. `rows` must outlive it.
struct Totals {
  Totals(const std::vector<DenseTerm>& terms, const std::vector<Grids>& grids, const Indices& rows,
         const Vector& weights);
  Index entries() const { return dense.cols() + places.cols(); }  // of one row

  DenseTotals dense;
  // Further features that are nearly all 0: row i has values(i, k) at places(i, k).
  SparsePlaces places;
  Points values;
  std::int32_t place_count = 0;
};

}  // namespace dppcoreset
