// The variance of a weighted total, from one draw. With z the weighted values in the draw's order,
// it is Σ own · z² + Σ links · (z − previous z)² + a third to all of the mean over the bits of
// `signs` of (Σ ± swings · z)², or the variance of whole rows if that is more.
#pragma once

#include "runtime/random.hpp"
#include "runtime/types.hpp"

namespace dppcoreset {

// The 0.975-quantile of the normal law.
constexpr double kNormal975 = 1.959963984540054;
// The square of the 0.975-quantile of Student's t for 32 replicates, over that of the normal.
constexpr double kFewReplicates = 1.08;

constexpr int kReplicates = 32;  // one in each bit of a draw's signs

// What a sampler returns: rows in the draw's order, with the terms above.
struct Drawn {
  explicit Drawn(Index count)
      : rows(count),
        own(Vector::Zero(count)),
        links(own),
        swings(own),
        signs(SignBits::Zero(count)) {}

  Indices rows;
  Vector own, links, swings;
  SignBits signs;
};

// A row of the coreset, as one question sees it.
struct AskedRow {
  Index turn;  // its position in the draw
  double value, weight, unbiased, given;
  bool by_chance;
};
// Some rows, in the draw's order.
using AskedRows = std::vector<AskedRow>;

// What a draw tells of the error of a total.
struct Spread {
  double error = 0, skewness = 0;
  double student = 1;     // by which Student's t is wider than the normal law
  double unbalanced = 1;  // the error over that of independent draws, up to 1
};

struct Variance {
  const In<Vector>& own;
  const In<Vector>& links;
  const In<Vector>& swings;
  const In<SignBits>& signs;

  double onward_link(Index turn) const { return turn + 1 < links.size() ? links[turn + 1] : 0; }
  bool by_chance(Index turn) const {
    return own[turn] > 0 || links[turn] > 0 || onward_link(turn) > 0 || swings[turn] != 0;
  }

  // Roughly one minus the row's probability.
  double doubt(Index turn) const {
    return std::min(own[turn] + links[turn] + onward_link(turn) + swings[turn] * swings[turn], 1.0);
  }

  // Relative changes to the weights, one set per row, under which a total has about this variance.
  RowMatrix replicates(Index count, Key key) const {
    constexpr double kWholeRows = 1.0 / 6;  // the mean variance of rounding a number at random
    const auto local = [&](Index turn) {
      return turn < 0 ? 0 : links[turn] + onward_link(turn) + swings[turn] * swings[turn];
    };
    RowMatrix changes = RowMatrix::Zero(count, own.size());
    Random random(key);
    const auto either = [&](double size) { return random.uniform() < 0.5 ? size : -size; };
    for (Index turn = 0; turn < own.size(); ++turn) {
      // Pairs are linked to each other too, or a group of whole pairs would show no error.
      const double between = kWholeRows * std::min(local(turn), local(turn - 1));
      const double link = std::sqrt(links[turn] > 0 ? links[turn] : between);
      for (Index r = 0; r < count; ++r) {
        const double step = either(link), sign = signs[turn] >> r % kReplicates & 1 ? 1 : -1;
        changes(r, turn) = either(std::sqrt(own[turn])) + step + sign * swings[turn];
        if (turn > 0) changes(r, turn - 1) -= step;
      }
    }
    return changes;
  }

  // A draw takes a whole number of rows on each side of a gap in the terms, however well it is
  // balanced. That number is off by up to about one, which paired rows need not show.
  // Each of `terms` comes with its row's doubt: a side of nearly certain rows is off by less.
  static double of_whole_rows(std::vector<std::pair<double, double>> terms) {
    std::sort(terms.begin(), terms.end());
    double variance = 0, below = 0, all = 0;
    for (const auto& term : terms) all += term.second;
    for (std::size_t i = 1; i < terms.size(); ++i) {
      const double gap = terms[i].first - terms[i - 1].first;
      below += terms[i - 1].second;
      variance += std::min({below, all - below, 1.0}) * gap * gap;
    }
    return variance;
  }

  // Of Σ unbiased · (value − centre) over the rows. Other rows count as 0, so a small group costs
  // little in a large coreset.
  Spread spread(const AskedRows& rows, double centre) const {
    const auto term = [&](const AskedRow& row) {
      return row.by_chance ? row.unbiased * (row.value - centre) : 0;
    };
    double unit = std::numeric_limits<double>::min();  // keeps the powers below in range
    for (const AskedRow& row : rows) unit = std::max(unit, std::abs(term(row)));

    double variance = 0, squared_parts = 0, squares = 0, cubes = 0, previous = 0;
    double of_pairs = 0;  // what the replicates would show if their signs were independent
    const auto add = [&](double part) {
      variance += part;
      squared_parts += part * part;
    };
    static const Eigen::Array<double, 8, 256> octet_signs = decltype(octet_signs)::NullaryExpr(
        [](Index bit, Index octet) { return octet >> bit & 1 ? 1.0 : -1.0; });
    Eigen::Array<double, 8, 4> replicates = decltype(replicates)::Zero();
    std::vector<std::pair<double, double>> terms;
    terms.reserve(rows.size() + 1);
    if (static_cast<Index>(rows.size()) < own.size()) terms.emplace_back(0, 1);
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const Index turn = rows[i].turn;
      const double z = term(rows[i]) * (1 / unit), swing = z * swings[turn];
      add(own[turn] * z * z + links[turn] * (z - previous) * (z - previous));
      const bool followed = i + 1 < rows.size() && rows[i + 1].turn == turn + 1;
      if (!followed) add(onward_link(turn) * z * z);
      if (links[turn] > 0) of_pairs += std::pow(swings[turn] * (z - previous), 2);
      if (!followed && onward_link(turn) > 0) of_pairs += swing * swing;
      previous = followed ? z : 0;
      if (rows[i].by_chance) terms.emplace_back(z, doubt(turn));
      squares += z * z;
      cubes += z * z * z;
      for (Index octet = 0; octet < 4; ++octet) {
        replicates.col(octet) += swing * octet_signs.col(signs[turn] >> 8 * octet & 255);
      }
    }
    if (squares == 0) return {};

    // When a few rows carry the variance it is itself uncertain, as for Student's t. Rows
    // whose terms the balancing has cancelled carry less of it.
    const double replicated = replicates.square().mean();
    const double left = replicated < of_pairs ? replicated / of_pairs : 1;
    const double student =
        squared_parts > 0 ? 1 + 2 * left * squared_parts / variance / variance : 1;
    // A replicate's steps are twice as long as the draw's last. That is right for a total that no
    // balancing helps, as the earlier steps' errors add up to as much again. But what balancing
    // leaves goes with a step's length, so there it shows up to three times the variance.
    // `left` is noisy, so a total is not taken to be balanced until a third of it is gone.
    const double shown = kFewReplicates * replicated * std::min(1.0 / 3 + left, 1.0);
    variance = std::max(variance + shown, of_whole_rows(std::move(terms)));
    const double unbalanced = std::sqrt(std::min(variance / squares, 1.0));
    return {unit * std::sqrt(variance), cubes / (squares * std::sqrt(squares)), student,
            unbalanced};
  }
};

}  // namespace dppcoreset
