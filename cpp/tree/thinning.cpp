#include "tree/thinning.hpp"

#include <numeric>

#include "passes/groups.hpp"
#include "tree/duel.hpp"

namespace dppcoreset {
namespace {

constexpr Index kGroup = 8;
using GroupScores = Eigen::Map<const Eigen::Array<double, kGroup, 1>>;

struct Survivor {
  Index row = 0;
  double mass = 0, score = 0;
  Index cell = 0;
};

// Those that have a full mass, and for some cells one more that has less and must duel again.
struct Survivors {
  std::vector<Survivor> full, partial;
};

// Thins consecutive scores of one cell. row_of(i) is the row that has scores[i].
//
// The duels that select nobody amount to one draw in proportion to mass, so a run of rows costs
// two random numbers: one for its champion, one for the duel with the row that fills the level.
template <class RowOf>
void thin_cell(const double* scores, Index size, RowOf&& row_of, Index cell, double level,
               Random& random, double* running, Survivors& out) {
  const auto survivor = [&](Index i, double mass) {
    return Survivor{row_of(i), mass, scores[i], cell};
  };
  Index carried = 0;
  double carried_mass = 0;
  for (Index first = 0; first < size;) {
    double mass = carried_mass;
    Index end = first, groups = 0;
    // Entire groups of rows are added at once while they fit, which breaks the chain of additions.
    for (; end + kGroup <= size; end += kGroup) {
      const double next = mass + GroupScores(scores + end).sum();
      if (!(next < level)) break;
      running[groups++] = mass = next;
    }
    for (; end < size; ++end) {
      for (; end < size && mass + scores[end] < level; ++end) mass += scores[end];
      if (end == size || scores[end] < level) break;
      out.full.push_back(survivor(end, scores[end]));
    }

    const double target = random.uniform() * mass;
    Index champion = carried;
    if (target >= carried_mass && mass > carried_mass) {
      Index below = 0;
      for (Index g = 0; g < groups; ++g) below += running[g] <= target;
      double left = target - (below ? running[below - 1] : carried_mass);
      const Index last = below < groups ? first + (below + 1) * kGroup : end;
      for (Index i = first + below * kGroup; i < last && left >= 0; ++i) {
        if (!(scores[i] > 0 && scores[i] < level)) continue;
        champion = i;
        left -= scores[i];
      }
    }
    carried = champion, carried_mass = mass;
    if (end == size) break;
    const Duel duel(mass, scores[end], level);
    const bool champion_wins = random.uniform() < duel.first_wins;
    out.full.push_back(survivor(champion_wins ? champion : end, level));
    carried = champion_wins ? end : champion, carried_mass = duel.mass;
    first = end + 1;
  }
  if (carried_mass > 0) out.partial.push_back(survivor(carried, carried_mass));
}

Survivors thin_chunk(const Features& scores, Weights weights, const std::int32_t* cells,
                     const In<Vector>& levels, const Chunk& chunk, Random random) {
  const Index size = chunk.end - chunk.begin;
  Reader read(scores);
  Vector own(round_up(size, kBlockRows)), running(size / kGroup);
  chunk.for_blocks([&](const Selection& rows) {
    Lane::Map(&own[rows.first - chunk.begin]) = *read(rows) * weights_of(weights, rows);
  });
  Survivors out;
  if (!cells) {
    const auto row_of = [&](Index i) { return chunk.begin + i; };
    thin_cell(own.data(), size, row_of, 0, levels[0], random, running.data(), out);
    return out;
  }
  Indices order(size);
  const Indices ends = sort_by_code(Labels::Map(cells + chunk.begin, size), levels.size(), order);
  const Vector sorted = own(order);
  for (Index cell = 0, begin = 0; cell < ends.size(); begin = ends[cell++]) {
    const auto row_of = [&](Index i) { return chunk.begin + order[begin + i]; };
    thin_cell(sorted.data() + begin, ends[cell] - begin, row_of, cell, levels[cell], random,
              running.data(), out);
  }
  return out;
}

double marginal_scale(const double* masses, Index size, double total) {
  // Capping some rows raises the scale, which may cap more. The scale only rises, so this ends.
  double scale = 0;
  for (Index capped = -1; total > 0;) {
    const double limit = 1 / scale;
    Lane rests = Lane::Zero(), counts = Lane::Zero();
    Chunk{0, 0, size}.for_blocks([&](const Selection& rows) {
      const Lane some = weights_of({masses, size}, rows);
      rests += (some < limit).select(some, 0.0);
      counts += (some < limit).select(0.0, Lane::Ones());
    });
    require(scale > 0 || counts.sum() == 0, "scores must be finite");
    const auto count = static_cast<Index>(counts.sum());
    if (count <= capped || counts.sum() >= total || rests.sum() == 0) break;
    capped = count;
    scale = (total - counts.sum()) / rests.sum();
  }
  return scale;
}

}  // namespace

Pool thin(const Features& scores, Weights weights, OptionalArray<const std::int32_t> cells,
          const In<Vector>& levels, Key key) {
  const Index n = scores.rows(), count = levels.size();
  require(scores.cols() == 1 && count > 0 && (levels.array() >= 0).all(),
          "there must be one column of scores, and a level for each cell");
  require(cells.fits(n) && (cells || count == 1), "each row must have a cell");
  require_weights(weights, n);

  // A chunk's scores stay in cache until they are thinned, and it has a few rows for each cell.
  const double work = scores.row_work() + 16;
  const Chunks chunks(n, scores.row_work(),
                      std::max(std::min(4e6, 16384 * work), 8 * work * count));
  std::vector<std::vector<Survivor>> parts;
  std::vector<Survivor> carried(count);
  Random random(key, chunks.count());
  chunks.reduce(
      [&](const Chunk& chunk) {
        return thin_chunk(scores, weights, cells.data, levels, chunk, Random(key, chunk.number));
      },
      [&](Survivors& found) {
        for (Survivor next : found.partial) {
          Survivor& held = carried[next.cell];
          const Duel duel(held.mass, next.mass, levels[next.cell]);
          if (!(random.uniform() < duel.first_wins)) std::swap(held, next);  // the winner is held
          if (duel.selects) {
            held.mass = levels[next.cell];
            found.full.push_back(std::exchange(held, next));
          }
          held.mass = duel.mass;
        }
        parts.push_back(std::move(found.full));
      });
  auto& last = parts.emplace_back();
  std::copy_if(carried.begin(), carried.end(), std::back_inserter(last),
               [](const Survivor& survivor) { return survivor.mass > 0; });

  Indices next = Indices::Zero(count + 1);
  for (const auto& part : parts) {
    for (const Survivor& survivor : part) ++next[survivor.cell + 1];
  }
  std::partial_sum(next.begin(), next.end(), next.begin());
  Indices rows(next[count]);
  Vector masses(rows.size()), own(rows.size());
  for (auto& part : parts) {
    for (const Survivor& survivor : std::exchange(part, {})) {
      const Index at = next[survivor.cell]++;
      rows[at] = survivor.row, masses[at] = survivor.mass, own[at] = survivor.score;
    }
  }
  return {std::move(rows), std::move(masses), std::move(own), next.head(count)};
}

Vector marginal_scales(const In<Vector>& masses, const In<Indices>& ends,
                       const In<Vector>& totals) {
  require_ranges(ends, masses.size());
  require(totals.size() == ends.size(), "each range must have a total");
  constexpr double kBeyondRounding = 1 + 1e-15;
  Vector scales(ends.size());
  for (Index i = 0, begin = 0; i < ends.size(); begin = ends[i++]) {
    const Index size = ends[i] - begin;
    const bool takes_all = size > 0 && totals[i] >= static_cast<double>(size);
    scales[i] = takes_all ? kBeyondRounding / masses.segment(begin, size).minCoeff()
                          : marginal_scale(masses.data() + begin, size, totals[i]);
  }
  return scales;
}

}  // namespace dppcoreset
