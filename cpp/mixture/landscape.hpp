// The peaks and valleys of one row's density over one target.
//
// The slope of the log-density is sampled on a grid that is fine wherever some component is narrow
// and near. Cells whose ends hint at more turns than their signs show are divided, and each change
// of sign is then solved exactly.
#pragma once

#include <memory>
#include <vector>

#include "mixture/marginal.hpp"

namespace mixlet {

// Places points so that every component is resolved.
class Ruler {
 public:
  // `mixture` must hold one row in all its lanes.
  void measure(const Marginal& mixture);

  double lowest_peak() const { return lowest_peak_; }
  double highest_peak() const { return highest_peak_; }

  // Appends points from `low` to `high`, both included. The gaps are a third of the width of a
  // component or of the distance from it, whichever is more.
  void mark(double low, double high, std::vector<double>& points) const;

 private:
  std::vector<double> peaks_, widths_;  // padded to whole packs
  double lowest_peak_ = 0, highest_peak_ = 0;
  double repeat_ = 0;  // or 0 on a line
};

class Landscape {
 public:
  explicit Landscape(const Batch& batch) : mixture_(Marginal::make(batch, 0)) {}

  void survey(Index row);

  Marginal& mixture() const { return *mixture_; }

  // Valley, peak, valley, ..., valley, ascending. The first and last are the ends of the support;
  // on a circle they are its deepest valley, one period apart. Empty if the parameters are NaN.
  const std::vector<Turn>& turns() const { return turns_; }

 private:
  struct Sample {
    double u, slope, bend;
  };
  struct Bracket {
    Sample left, right;
  };

  // Writes the samples at up to a pack of points.
  void evaluate(const double* points, Index count, Sample* samples);
  void examine(const Sample& left, const Sample& right, int depth);
  void solve_brackets();
  void add_ends();
  void cut_circle();
  void drop_ripples();

  std::unique_ptr<Marginal> mixture_;
  Ruler ruler_;
  std::vector<double> grid_;
  std::vector<Sample> samples_;
  std::vector<Bracket> brackets_;
  std::vector<Turn> turns_;
};

}  // namespace mixlet
