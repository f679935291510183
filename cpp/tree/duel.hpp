// A pivotal duel between two candidates of mass p and q, in units where `full` means selected.
//
//   p + q < full:  one survives with mass p + q, and the other is out.
//   otherwise:     one is selected, and the other survives with mass p + q − full.
//
// Either way each keeps its expected mass, which is why the marginals are exact.
#pragma once

#include <algorithm>

namespace dppcoreset {

// A sum of masses may miss a whole number by this share through rounding alone.
constexpr double kSumRounding = 1e-9;

struct Duel {
  bool selects;
  double first_wins;  // the probability that the first survives, or is selected
  double mass;        // of the survivor

  Duel(double p, double q, double full = 1) : selects(p + q >= full) {
    // That is p and q, or else full − q and full − p, with no branch to mispredict.
    const double first = std::min(p, full - q), second = std::min(q, full - p);
    first_wins = first + second > 0 ? first / (first + second) : 0.5;
    mass = p + q - (selects ? full : 0);
  }
};

}  // namespace dppcoreset
