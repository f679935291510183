// Unbiased rounding that keeps sums which are whole.
#pragma once

#include "runtime/parallel.hpp"
#include "runtime/random.hpp"
#include "tree/duel.hpp"

namespace dppcoreset {

// Keeps the sum of each range that `ends` marks. The fractions duel in a chain, so every run of
// neighbours keeps its sum to within two.
inline Labels round_in_order(const In<Vector>& values, const In<Indices>& ends, Key key) {
  require_ranges(ends, values.size());
  require((values.array() >= 0 && values.array() < 1e9).all(), "a value is out of range");
  Labels rounded = values.cast<std::int32_t>();
  Random random(key);
  for (Index range = 0, begin = 0; range < ends.size(); begin = ends[range++]) {
    Index held = begin;
    double carried = 0, total = 1;
    for (Index at = begin; at < ends[range]; ++at) {
      const Duel duel(carried, values[at] - rounded[at]);
      const bool held_wins = random.uniform() < duel.first_wins;
      // Arithmetic stands in for branches, which no processor could predict.
      rounded[at + held_wins * (held - at)] += duel.selects;
      held += (held_wins == duel.selects) * (at - held);
      carried = duel.mass, total += values[at];
    }
    require(std::min(carried, 1 - carried) <= kSumRounding * total, "a sum is not whole");
    if (carried > 0.5) ++rounded[held];
  }
  return rounded;
}

// Keeps the sum of every row and column of a table.
//
// The entries are the edges of a bipartite graph. Every vertex has a whole sum, so one with a
// fractional edge has another, and a walk along such edges must close a cycle. Adding and
// subtracting a step in turn around it keeps all sums. The step has mean 0 and makes an edge whole.
// Entry e joins the vertices left[e] and right[e], and no vertex is on both sides.
inline Vector round_table(Vector values, const In<Indices>& left, const In<Indices>& right,
                          Index vertices, Key key) {
  require(left.size() == values.size() && right.size() == values.size(), "sizes must agree");
  require(values.allFinite(), "the entries must be finite");
  require_range(left, vertices);
  require_range(right, vertices);
  const auto is_whole = [&](Index e) { return values[e] == std::round(values[e]); };
  std::vector<std::vector<Index>> edges_at(vertices);
  for (Index e = 0; e < values.size(); ++e) {
    edges_at[left[e]].push_back(e);
    edges_at[right[e]].push_back(e);
  }
  // A fractional edge of the vertex other than `arrival`, or -1. Whole edges are dropped.
  const auto next_edge = [&](Index vertex, Index arrival) -> Index {
    auto& edges = edges_at[vertex];
    for (Index i = static_cast<Index>(edges.size()) - 1; i >= 0; --i) {
      if (is_whole(edges[i])) {
        edges.erase(edges.begin() + i);
      } else if (edges[i] != arrival) {
        return edges[i];
      }
    }
    return -1;
  };

  struct Visit {
    Index vertex, arrival;
  };
  std::vector<Visit> path;
  std::vector<Index> place(vertices, -1);  // of each vertex on the path
  Random random(key);
  // Shifts the cycle of the edges by which the visits after `first` arrived.
  const auto shift = [&](Index first) {
    const Index end = static_cast<Index>(path.size());
    const auto limit = [&](Index i, bool forward) {
      const double value = values[path[i].arrival];
      return ((i - first) % 2 == 1) == forward ? std::ceil(value) : std::floor(value);
    };
    const auto room = [&](bool forward) {
      double least = 1;
      for (Index i = first + 1; i < end; ++i) {
        least = std::min(least, std::abs(limit(i, forward) - values[path[i].arrival]));
      }
      return least;
    };
    const double ahead = room(true), behind = room(false);
    const bool forward = random.uniform() * (ahead + behind) < behind;
    const double step = forward ? ahead : behind;
    for (Index i = first + 1; i < end; ++i) {
      double& value = values[path[i].arrival];
      const double goal = limit(i, forward), gap = goal - value;
      value = std::abs(gap) <= step ? goal : value + std::copysign(step, gap);
    }
  };

  for (Index start = 0; start < vertices; ++start) {
    checkpoint(static_cast<double>(start) / static_cast<double>(vertices));
    place[start] = 0;
    path.push_back({start, -1});
    while (!path.empty()) {
      const auto [vertex, arrival] = path.back();
      const Index edge = next_edge(vertex, arrival);
      if (edge < 0) {  // Only rounding error can leave a vertex with a single fractional edge.
        if (arrival >= 0) values[arrival] = std::round(values[arrival]);
        place[vertex] = -1;
        path.pop_back();
        continue;
      }
      const Index other = left[edge] + right[edge] - vertex, first = place[other];
      path.push_back({other, edge});
      if (first < 0) {
        place[other] = static_cast<Index>(path.size()) - 1;
        continue;
      }
      shift(first);
      for (Index i = first + 1; i + 1 < static_cast<Index>(path.size()); ++i) {
        place[path[i].vertex] = -1;
      }
      path.resize(first + 1);
    }
  }
  return values;
}

}  // namespace dppcoreset
