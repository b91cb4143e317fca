#include "mixture/marginal.hpp"

#include <concepts>

#include "mixture/discrete.hpp"
#include "mixture/lattice.hpp"
#include "mixture/roots.hpp"

namespace mixlet {
namespace {

template <class Component>
class MarginalOf final : public Marginal {
 public:
  MarginalOf(const Batch& batch, Index target)
      : Marginal(batch.families[target], batch.n_components()),
        batch_(batch),
        target_(target),
        components_(batch.n_components()),
        given_(3 * batch.n_components()),
        log_heights_(batch.n_components()),
        shares_(batch.n_components()),
        locals_(batch.n_components()) {}

  void load(const LaneIndices& rows, const LaneIndices* chosen) override {
    n_components_ = chosen ? 1 : batch_.n_components();
    heights_ = Heights::unknown;
    const auto gather = [&](const auto& array, Lanes* lanes, auto... target) {
      if (!chosen) return read_components(array, rows, lanes, target...);
      *lanes = by_lane([&](Index i) { return array(rows[i], (*chosen)[i], target...); });
    };
    const Index K = n_components_;
    Lanes *const centers = given_.data(), *const scales = centers + K, *const dof = scales + K;
    gather(batch_.weights, weights_.data());
    if (chosen) weights_[0] = 1.0;
    gather(batch_.means, centers, target_);
    gather(batch_.scales, scales, target_);
    if (has_dof()) gather(batch_.dof, dof, target_);
    for (Index k = 0; k < K; ++k) {
      components_[k] = Component(family_, {centers[k], scales[k], has_dof() ? dof[k] : 0.0});
    }
  }

  void rotate(const Lanes& distance) override {
    for (Index k = 0; k < n_components_; ++k) components_[k].center += distance;
  }

  void nudge(int which, double amount, Lanes* values) override {
    const Index K = n_components_;
    heights_ = Heights::unknown;
    for (Index k = 0; k < K; ++k) {
      Parameters given{given_[k], given_[K + k], has_dof() ? given_[2 * K + k] : 0.0};
      Lanes& value = which == 0 ? given.scale : which == 1 ? given.center : given.dof;
      const Lanes unit = which != 1 ? value : family_.is_count() ? 1.0 : given.scale;
      values[k] = value += amount * max(unit, 0x1p-36 * abs(value));
      components_[k] = Component(family_, given);
    }
  }

  void add_log_densities(const Lanes& u, bool weighted, Lanes* logs) override {
    prepare_heights(weighted);
    const Lanes is_first = u == family_.low;
    const Lanes is_atom = family_.has_atoms_on_ends() ? is_first | (u == family_.high) : 0.0;
    for (Index k = 0; k < n_components_; ++k)
      logs[k] += (!is_atom) & (log_heights_[k] + components_[k].local(u).log);
    if (!any(is_atom)) return;
    add_log_masses({select(is_first, -infinity, u), select(is_first, u, infinity)}, is_atom, logs);
    for (Index k = 0; weighted && k < n_components_; ++k) logs[k] += is_atom & log(weights_[k]);
  }

  void expand(const Lanes& u, bool weighted, Local* locals) override {
    prepare_heights(weighted);
    for (Index k = 0; k < n_components_; ++k) {
      locals[k] = components_[k].local(u);
      locals[k].log += log_heights_[k];
    }
  }

  Lanes mass_below(Index k, const Lanes& u, const Lanes& cut) const override {
    return family_.is_periodic() ? components_[k].mass(cut, u) : components_[k].tail(u, 1.0).mass;
  }
  Bump bump(Index k) const override { return components_[k].bump(); }
  Moments moments(Index k) const override { return components_[k].moments(); }

  Local local(const Lanes& u) override {
    expand(u, true, locals_.data());
    for (Index k = 0; k < n_components_; ++k) shares_[k] = locals_[k].log;
    Local sum{normalise_logs(shares_.data(), n_components_), 0.0, 0.0};
    for (Index k = 0; k < n_components_; ++k) sum.slope += shares_[k] * locals_[k].slope;
    for (Index k = 0; k < n_components_; ++k) {
      sum.bend += shares_[k] * (locals_[k].bend + square(locals_[k].slope - sum.slope));
    }
    return sum;
  }

  Tail tail(const Lanes& u, const Lanes& side) const override {
    Tail sum{0.0, 0.0};
    Lanes total = 0.0;  // dividing by it makes the whole mass exactly one, whatever the rounding
    constexpr bool is_count = std::same_as<Component, CountComponent>;
    const Lanes constant = is_count ? count_constant(CountComponent::inside(u)) : 0.0;
    for (Index k = 0; k < n_components_; ++k) {
      const Tail part = [&] {
        if constexpr (is_count) return components_[k].tail(u, side, constant);
        return components_[k].tail(u, side);
      }();
      sum.mass += weights_[k] * part.mass;
      sum.rate += weights_[k] * part.rate;
      total += weights_[k];
    }
    return {sum.mass / total, sum.rate};
  }

  Lanes mass(const Lanes& low, const Lanes& high) const override {
    Lanes sum = 0.0;
    for (Index k = 0; k < n_components_; ++k) sum += weights_[k] * components_[k].mass(low, high);
    return clamp(sum, Lanes(0.0), Lanes(1.0));
  }

  [[gnu::flatten]] void rates(std::span<const Lanes> u, Lanes* result) override {
    // By u, a lognormal is a normal.
    using ByU = std::conditional_t<std::derived_from<Component, NormalComponent>, NormalComponent,
                                   Component>;
    prepare_heights(true);
    const Index n = std::ssize(u);
    const Scratch<Lanes> logs(n);
    std::fill_n(result, n, Lanes(0.0));
    for (Index k = 0; is_continuous && k < n_components_; ++k) {
      // In two loops, each short enough for the processor to overlap its rounds.
      const ByU component = components_[k];
      for (Index i = 0; i < n; ++i) logs[i] = log_heights_[k] + component.local(u[i]).log;
      for (Index i = 0; i < n; ++i) result[i] += exp(logs[i]);
    }
  }

  void add_log_masses(const Range& range, const Lanes& wanted, Lanes* logs) const override {
    const auto [low, high] = range;
    for (Index k = 0; k < n_components_; ++k) {
      if constexpr (std::derived_from<Component, NormalComponent>) {
        logs[k] += wanted & select(low < high, components_[k].log_mass(low, high), -infinity);
      } else {
        logs[k] += wanted & log(components_[k].mass(low, high));
      }
    }
  }

  Range reach(const Lanes& mass) const override {
    const Lanes depth = sqrt(-2.0 * log(mass));
    Range whole{infinity, -infinity};
    if constexpr (is_continuous) {
      for (Index k = 0; k < n_components_; ++k) {
        const Range part = components_[k].reach(depth);
        const Lanes counts = weights_[k] > 0.0;
        whole = {select(counts, min(whole.low, part.low), whole.low),
                 select(counts, max(whole.high, part.high), whole.high)};
      }
    }
    const Lanes low = family_.low, high = family_.high;
    return {clamp(whole.low, low, high), clamp(whole.high, low, high)};
  }

 private:
  static constexpr bool is_continuous = requires(Component c) { c.reach(0.0); };

  static constexpr bool has_dof() { return std::same_as<Component, StudentComponent>; }

  // The logarithms cost as much as a whole CDF, so they wait until a density is asked for.
  void prepare_heights(bool weighted) {
    const Heights wanted = weighted ? Heights::weighted : Heights::plain;
    if (std::exchange(heights_, wanted) == wanted) return;
    for (Index k = 0; k < n_components_; ++k) {
      log_heights_[k] = components_[k].log_height(weighted ? weights_[k] : Lanes(1.0));
    }
  }

  enum class Heights { unknown, plain, weighted };

  const Batch& batch_;
  Index target_;
  Heights heights_ = Heights::unknown;
  Scratch<Component> components_;
  Scratch<Lanes> given_, log_heights_, shares_;
  Scratch<Local> locals_;
};

// Where a single Gaussian with the mixture's mean and spread would have `mass` on one side.
Lanes first_guess(const Marginal& mixture, const Lanes& mass, const Lanes& side) {
  Lanes mean = 0.0, variance = 0.0;
  for (Index k = 0; k < mixture.n_components(); ++k)
    mean += mixture.weight(k) * mixture.bump(k).peak;
  for (Index k = 0; k < mixture.n_components(); ++k) {
    const auto [peak, width] = mixture.bump(k);
    variance += mixture.weight(k) * (square(peak - mean) + square(width));
  }
  const Lanes t = sqrt(-2.0 * log(mass));  // Abramowitz and Stegun 26.2.22
  const Lanes z = t - polynomial(t, {0.27061, 2.30753}) / polynomial(t, {0.04481, 0.99229, 1.0});
  return select(variance < infinity, mean - side * z * sqrt(variance), mean);
}

}  // namespace

std::unique_ptr<Marginal> Marginal::make(const Batch& batch, Index target) {
  const auto of = [&]<class Component>() -> std::unique_ptr<Marginal> {
    return std::make_unique<MarginalOf<Component>>(batch, target);
  };
  const Family& family = batch.families[target];
  if (family.kernel == Kernel::student_t) return of.operator()<StudentComponent>();
  if (family.kernel == Kernel::von_mises) return of.operator()<VonMisesComponent>();
  if (family.is_count()) return of.operator()<CountComponent>();
  if (family.is_discrete()) return of.operator()<RoundedComponent>();
  if (family.is_truncated()) {
    return family.is_log ? of.operator()<TruncatedLogComponent>()
                         : of.operator()<TruncatedComponent>();
  }
  if (family.is_clipped) {
    return family.is_log ? of.operator()<ClippedComponent<LogNormalComponent>>()
                         : of.operator()<ClippedComponent<NormalComponent>>();
  }
  return family.is_log ? of.operator()<LogNormalComponent>() : of.operator()<NormalComponent>();
}

Moments circular_moments(const Marginal& mixture) {
  const double period = mixture.family().period(), radians = 2 * std::numbers::pi / period;
  Lanes sine = 0.0, cosine = 0.0;
  for (Index k = 0; k < mixture.n_components(); ++k) {
    const Moments part = mixture.moments(k);
    const Lanes length = mixture.weight(k) * exp(-0.5 * square(radians) * part.variance);
    sine += length * sin_pi(2.0 * part.mean / period);
    cosine += length * sin_pi(2.0 * part.mean / period + 0.5);
  }
  const LaneValues y = values_of(sine), x = values_of(cosine);
  const Lanes mean = by_lane([&](Index i) { return std::atan2(y[i], x[i]) / radians; });
  return {mixture.from_working(mean),
          -log(min(sine * sine + cosine * cosine, 1.0)) / square(radians)};
}

Lanes working_quantile(const Marginal& mixture, const Lanes& level) {
  // Solve for the logarithm of the smaller tail, which is nearly straight and has all its digits.
  const Lanes side = select(level > 0.5, -1.0, 1.0);
  const Lanes wanted = min(level, 1.0 - level);
  const Family& family = mixture.family();
  Lanes is_first = level <= 0.0, is_last = level >= 1.0;
  const Lanes mass = select(is_first | is_last, 0.5, wanted);
  const Lanes guess = first_guess(mixture, mass, side);
  if (family.is_discrete()) return lattice_quantile(mixture, level, guess);
  if (family.is_clipped) {
    is_first = level <= mixture.tail(family.low, 1.0).mass;
    is_last = is_last | (level > mixture.tail(family.high, 1.0).mass);
  }
  const auto gap = [&](const Lanes& u) {
    const Tail tail = mixture.tail(u, side);
    return Tangent{side * log(tail.mass / mass), tail.rate / tail.mass};
  };
  const auto [low, high] = mixture.reach(mass);
  const Lanes u = find_root(gap, low, select(is_first | is_last, low, high), guess, 1e-14);
  return select(is_first, family.low, select(is_last, family.high, u));
}

}  // namespace mixlet
