// The rows with the fewest neighbours, as counted in the cells of a regular grid. O(nd) time.
#pragma once

#include "passes/moments.hpp"

namespace dppcoreset {

// The `count` rows in the emptiest cells, in order, or all rows if there are fewer.
inline Indices lonely_rows(const Features& points, Index count) {
  constexpr Index kRowsPerCell = 8;  // on average, if the rows filled their box
  const Index n = points.rows();
  require(n > 0 && count >= 0, "there must be rows to choose from");
  const double most_cells = std::clamp<double>(n / kRowsPerCell, 2, 1 << 24);
  const Index axes = std::min(points.cols(), static_cast<Index>(std::log2(most_cells)));
  const double bins = std::floor(std::pow(most_cells, 1.0 / axes));
  const Matrix range = column_moments(points, {});

  std::vector<int> cells(n);
  for_each_block(points, 0, [&](const Selection& rows, const Lane* x) {
    Lane cell = Lane::Zero();
    for (Index j = 0; j < axes; ++j) {
      const Lane bin = ((x[j] - range(0, j)) * (bins / (range(1, j) - range(0, j)))).floor();
      cell = cell * bins + (bin > 0).select(bin.min(bins - 1), 0);  // NaN, if constant, gives 0
    }
    for (Index i = 0; i < rows.count; ++i) cells[rows[i]] = static_cast<int>(cell[i]);
  });
  std::vector<Index> sizes(static_cast<Index>(most_cells));
  for (const int cell : cells) ++sizes[cell];

  // Cells under some size are taken whole, and those of that size give what is still wanted.
  std::map<Index, Index> rows_by_size;
  for (const Index size : sizes) rows_by_size[size] += size;
  Indices chosen(std::min(count, n));
  Index wanted = chosen.size(), taken = 0;
  auto last = rows_by_size.begin();
  for (; wanted > last->second; ++last) wanted -= last->second;
  for (Index i = 0; i < n; ++i) {
    const Index size = sizes[cells[i]];
    if (size < last->first || (size == last->first && wanted-- > 0)) chosen[taken++] = i;
  }
  return chosen;
}

}  // namespace dppcoreset
