#include "network/plan.hpp"

#include <functional>
#include <tuple>

#include "runtime/require.hpp"

namespace mixlet {
namespace {

constexpr std::int32_t bias_unit = 0;
constexpr Index nowhere = -1;

// A layer's matrix may have this many cells per real link. Sparser units get layers of their own.
constexpr Index most_cells_per_link = 4;
// Unless they have no more links than this, on average: then they all make one thin layer.
constexpr Index most_thin_links = 24;

std::span<const std::int32_t> sources_of(const Topology& topology, Index unit) {
  const auto begin = topology.sources.begin();
  return {begin + topology.offsets[unit], begin + topology.offsets[unit + 1]};
}

void check(const Topology& topology) {
  const Index n_units = std::ssize(topology.depths);
  const auto is_unit = [&](Index unit) { return bias_unit < unit && unit < n_units; };
  require(std::ssize(topology.offsets) == n_units + 1 &&
              std::ssize(topology.activations) == n_units && topology.offsets.front() == 0 &&
              std::ranges::is_sorted(topology.offsets) &&
              topology.offsets.back() == std::ssize(topology.sources) &&
              std::ranges::all_of(topology.inputs, is_unit) &&
              std::ranges::all_of(topology.outputs, is_unit),
          "the graph's arrays do not fit together");
  for (Index unit = 0; unit < n_units; ++unit) {
    const auto sources = sources_of(topology, unit);
    const auto is_shallower = [&](Index source) {
      return (source == bias_unit || is_unit(source)) &&
             topology.depths[source] < topology.depths[unit];
    };
    require(std::ranges::all_of(sources, is_shallower) &&
                std::ranges::adjacent_find(sources, std::greater_equal{}) == sources.end(),
            "the graph's links are not in order");
    require(0 <= topology.activations[unit] &&
                topology.activations[unit] <= static_cast<int>(Activation::sin),
            "unknown activation");
  }
}

// Units can share a layer when this is equal.
auto stage(const Topology& topology, Index unit) {
  return std::tuple(topology.depths[unit], topology.activations[unit]);
}

// The units that have sources, in an order in which they can be computed.
std::vector<Index> computing_order(const Topology& topology) {
  std::vector<Index> units;
  for (Index unit = bias_unit + 1; unit < std::ssize(topology.depths); ++unit) {
    if (!sources_of(topology, unit).empty()) units.push_back(unit);
  }
  std::ranges::stable_sort(units, {}, [&](Index unit) { return stage(topology, unit); });
  return units;
}

class Planner {
 public:
  Planner(const Topology& topology, Index lanes, Plan& plan)
      : topology_(topology),
        lanes_(lanes),
        plan_(plan),
        line_of_(topology.depths.size(), nowhere),
        column_of_(topology.depths.size() + topology.inputs.size(), nowhere) {}

  void run() {
    const std::vector<Index> order = computing_order(topology_);
    plan_.n_lines = 0;
    for (const Index unit : topology_.inputs) line_of_[unit] = plan_.n_lines++;
    for (const Index unit : order) line_of_[unit] = plan_.n_lines++;
    for (auto first = order.begin(); first != order.end();) {
      const auto last = std::find_if(first, order.end(), [&](Index unit) {
        return stage(topology_, unit) != stage(topology_, *first);
      });
      const bool is_thin = are_thin({first, last});
      while (first != last) first += add_layer({first, last}, is_thin);
    }
    for (const Index unit : topology_.outputs) plan_.output_lines.push_back(line(unit));
    find_owners();
  }

 private:
  Index line(Index unit) const {
    require(line_of_[unit] != nowhere, "the graph uses a unit that nothing feeds");
    return line_of_[unit];
  }

  bool are_thin(std::span<const Index> units) const {
    const Index n_units = std::ssize(units);
    std::vector<Index> sources;
    for (const Index unit : units) {
      for (const Index source : sources_of(topology_, unit)) {
        if (source != bias_unit) sources.push_back(source);
      }
      if (std::ssize(sources) > most_thin_links * n_units) return false;
    }
    const Index n_links = std::ssize(sources);
    std::ranges::sort(sources);
    const Index n_columns = std::unique(sources.begin(), sources.end()) - sources.begin();
    return n_units * round_up(n_columns, lanes_) >= most_cells_per_link * n_links;
  }

  // Makes a layer from as many of the first units as suit, and returns how many that is.
  Index add_layer(std::span<const Index> units, bool is_thin) {
    Layer layer{};
    layer.activation = static_cast<Activation>(topology_.activations[units[0]]);
    layer.first_line = line(units[0]);
    Index n_links = 0;
    for (const Index unit : units) {
      const auto sources = sources_of(topology_, unit);
      const auto is_new = [&](Index source) {
        return source != bias_unit && column_of_[line(source)] == nowhere;
      };
      const Index n_columns = layer.n_sources() + std::ranges::count_if(sources, is_new);
      n_links += std::ssize(sources);
      if (!is_thin && (layer.n_units + 1) * n_columns > most_cells_per_link * n_links) break;
      for (const Index source : sources) {
        if (!is_new(source)) continue;
        column_of_[line(source)] = 0;  // taken; numbered once all are known
        layer.sources.push_back(line(source));
      }
      ++layer.n_units;
    }
    std::ranges::sort(layer.sources);
    layer.n_input_sources =
        std::ranges::lower_bound(layer.sources, plan_.n_inputs) - layer.sources.begin();
    is_thin ? place_links(layer, units) : place_matrix(layer, units);
    for (const Index source_line : layer.sources) column_of_[source_line] = nowhere;
    plan_.most_sources = std::max(plan_.most_sources, layer.n_sources());
    return plan_.layers.emplace_back(std::move(layer)).n_units;
  }

  void place_links(Layer& layer, std::span<const Index> units) {
    layer.starts = {0};
    for (const Index unit : units) {
      for (const Index source : sources_of(topology_, unit)) {
        if (source != bias_unit) layer.links.push_back(line(source));
      }
      layer.starts.push_back(std::ssize(layer.links));
    }
    plan_.n_cells += layer.starts.back() + layer.n_units;
    layer.matrix = plan_.n_packed;
    layer.biases = layer.matrix + round_up(layer.starts.back(), lanes_);
    plan_.n_packed = layer.biases + round_up(layer.n_units, lanes_);
    for (Index row = 0, next = layer.matrix; row < layer.n_units; ++row) {
      Index flat = topology_.offsets[units[row]];
      for (const Index source : sources_of(topology_, units[row]))
        map_weight(flat++, source == bias_unit ? layer.biases + row : next++);
    }
  }

  void place_matrix(Layer& layer, std::span<const Index> units) {
    layer.stride = round_up(layer.n_sources(), lanes_);
    // The backward pass walks down columns, which such a stride would map to few cache sets.
    if (layer.stride % 32 == 0 && layer.stride > 0) layer.stride += lanes_;
    plan_.n_cells += layer.n_units * (layer.n_sources() + 1);
    layer.matrix = plan_.n_packed;
    layer.biases = layer.matrix + layer.n_units * layer.stride;
    plan_.n_packed = layer.biases + round_up(layer.n_units, lanes_);

    for (Index column = 0; column < layer.n_sources(); ++column)
      column_of_[layer.sources[column]] = column;
    for (Index row = 0; row < layer.n_units; ++row) {
      Index flat = topology_.offsets[units[row]];
      for (const Index source : sources_of(topology_, units[row])) {
        if (source == bias_unit) {
          map_weight(flat++, layer.biases + row);
        } else {
          map_weight(flat++, layer.matrix + row * layer.stride + column_of_[line(source)]);
        }
      }
    }
  }

  void find_owners() {
    std::vector<bool> reached(plan_.n_lines), owned(plan_.n_lines);
    for (const Index line : plan_.output_lines) reached[line] = owned[line] = true;
    for (Layer& layer : plan_.layers) {
      const auto first = reached.begin() + layer.first_line;
      layer.has_outputs = std::count(first, first + layer.n_units, true) > 0;
    }
    for (Layer& layer : Backwards(plan_.layers)) {
      const auto lines = std::span(layer.sources).subspan(layer.n_input_sources);
      layer.owns_sources =
          std::ranges::none_of(lines, [&](Index line) -> bool { return reached[line]; });
      for (const Index line : lines) {
        reached[line] = true;
        if (layer.owns_sources) owned[line] = true;
      }
    }
    for (Index line = plan_.n_inputs; line < plan_.n_lines; ++line) {
      if (!owned[line]) plan_.lines_to_clear.push_back(line);
    }
  }

  void map_weight(Index flat, Index packed) {
    if (!plan_.runs.empty()) {
      Plan::Run& run = plan_.runs.back();
      if (run.flat + run.length == flat && run.packed + run.length == packed) {
        ++run.length;
        return;
      }
    }
    plan_.runs.push_back({flat, packed, 1});
  }

  const Topology& topology_;
  Index lanes_;
  Plan& plan_;
  std::vector<Index> line_of_;    // by unit
  std::vector<Index> column_of_;  // by line, in the layer being made
};

}  // namespace

Plan::Plan(const Topology& topology, Index lanes)
    : n_inputs(std::ssize(topology.inputs)), n_weights(std::ssize(topology.sources)) {
  check(topology);
  Planner(topology, lanes, *this).run();
}

}  // namespace mixlet
