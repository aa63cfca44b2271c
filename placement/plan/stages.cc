// After the linearised program of Tarnawski, Phanishayee, Devanur, Mahajan and
// Nina Paravecino, 2020.

#include "placement/plan/stages.h"

#include <algorithm>
#include <cmath>

namespace sluice::placement {
namespace {

// What one call may spend on measuring stages, and on combining them.
constexpr double kMaxSteps = 4e7;
constexpr int kMaxCuts = 1000;
constexpr int kMaxStates = 1024;

// Which devices are taken, as a number. Like devices are only counted.
class States {
 public:
  struct Step {
    int next;
    int device;
    // The place in `models()` of the device's first equal.
    int model;
  };

  explicit States(const Problem& problem) {
    const std::vector<int> equals = FirstEquals(problem);
    std::vector<std::vector<int>> alike;
    std::vector<int> model_of(equals.size());
    for (int device = 0; device < problem.device_count(); ++device) {
      if (equals[device] == device) {
        model_of[device] = static_cast<int>(models_.size());
        models_.push_back(device);
        alike.emplace_back();
      }
      model_of[device] = model_of[equals[device]];
      alike[model_of[device]].push_back(device);
    }
    double count = 1;
    for (const std::vector<int>& devices : alike)
      count *= static_cast<double>(devices.size() + 1);
    if (count > kMaxStates) {
      steps_.resize(equals.size() + 1);
      for (int d = 0; d < problem.device_count(); ++d)
        steps_[d] = {{d + 1, d, model_of[d]}};
      return;
    }
    steps_.resize(static_cast<std::size_t>(count));
    for (int state = 0; state < size(); ++state) {
      for (int model = 0, stride = 1; model < static_cast<int>(alike.size());
           ++model) {
        const int radix = static_cast<int>(alike[model].size()) + 1;
        const int taken = state / stride % radix;
        if (taken + 1 < radix)
          steps_[state].push_back({state + stride, alike[model][taken], model});
        stride *= radix;
      }
    }
  }

  int size() const { return static_cast<int>(steps_.size()); }
  // Each leads to a higher state, and all paths end in the last.
  const std::vector<Step>& StepsFrom(int state) const { return steps_[state]; }
  const std::vector<int>& models() const { return models_; }

 private:
  std::vector<int> models_;
  std::vector<std::vector<Step>> steps_;
};

// At most `most` + 1 places between blocks, with both ends.
std::vector<int> ChooseCuts(const Units& units, const Lists<int>& blocks,
                            int most) {
  const int count = blocks.size();
  std::vector<int> place(units.count());
  for (int block = 0; block < count; ++block) {
    for (const int unit : blocks[block]) place[unit] = block;
  }
  std::vector<double> crossing(count + 1);
  for (int net = 0; net < units.readers.size(); ++net) {
    int first = place[units.writer[net]];
    int last = first;
    for (const int unit : units.readers[net]) {
      first = std::min(first, place[unit]);
      last = std::max(last, place[unit]);
    }
    crossing[first + 1] += units.volume[net];
    crossing[last + 1] -= units.volume[net];
  }
  for (int cut = 1; cut <= count; ++cut) crossing[cut] += crossing[cut - 1];
  const int stretch = std::max(1, (count + most - 1) / most);
  std::vector<int> cuts = {0};
  for (int first = 1; first < count; first += stretch) {
    cuts.push_back(static_cast<int>(
        std::min_element(crossing.begin() + first,
                         crossing.begin() + std::min(count, first + stretch)) -
        crossing.begin()));
  }
  cuts.push_back(count);
  return cuts;
}

// By first cut, then last: the load of that stage on the device, if it fits.
std::vector<double> MeasureStages(const Units& units, const Lists<int>& blocks,
                                  const std::vector<int>& cuts, int device) {
  std::vector<double> table(cuts.size() * cuts.size(), kInfinity);
  const Loads empty(units);
  for (std::size_t first = 0; first < cuts.size(); ++first) {
    table[first * cuts.size() + first] = 0;
    Loads loads = empty;
    const auto add = [&](int block) {
      for (const int unit : blocks[block]) {
        if (units.Cost(unit, device) == kInfinity) return false;
        loads.Move(unit, device);
      }
      return loads.bytes(device) <= units.problem.devices[device].memory;
    };
    std::size_t last = first + 1;
    for (int block = cuts[first]; block < blocks.size() && add(block);
         ++block) {
      if (block + 1 == cuts[last])
        table[first * cuts.size() + last++] = loads.load(device);
    }
  }
  return table;
}

}  // namespace

std::optional<Stages> CutIntoStages(const Units& units,
                                    const Lists<int>& blocks, Budget& budget) {
  const States states(units.problem);
  const auto models = static_cast<double>(states.models().size());
  const double sweep =
      models *
      (units.count() +
       static_cast<double>(units.readers.item_count() + units.volume.size() +
                           units.tensors.item_count()));
  const double affordable = std::min(
      kMaxSteps / (sweep + 1), std::sqrt(kMaxSteps / (states.size() * models)));
  const std::vector<int> cuts =
      ChooseCuts(units, blocks,
                 static_cast<int>(std::clamp<double>(affordable, 8, kMaxCuts)));
  const std::size_t count = cuts.size();
  budget.Take(
      static_cast<double>(count) *
      (2 * sweep + states.size() * models * static_cast<double>(count) / 4));
  std::vector<std::vector<double>> tables;
  for (const int device : states.models())
    tables.push_back(MeasureStages(units, blocks, cuts, device));

  // By state, then cut: the best way to cover the blocks before the cut.
  struct Way {
    double load = kInfinity;
    int state = 0;
    int device = 0;
    std::size_t first = 0;
  };
  std::vector<Way> ways(states.size() * count);
  ways[0].load = 0;
  for (int state = 0; state < states.size(); ++state) {
    for (const auto& [next, device, model] : states.StepsFrom(state)) {
      for (std::size_t first = 0; first < count; ++first) {
        const double before = ways[state * count + first].load;
        for (std::size_t last = first; last < count && before < kInfinity;
             ++last) {
          const double load =
              std::max(before, tables[model][first * count + last]);
          Way& way = ways[next * count + last];
          if (load < way.load) way = {load, state, device, first};
        }
      }
    }
  }
  if (ways.back().load == kInfinity) return std::nullopt;

  Stages stages = {std::vector<int>(units.count()), {}};
  std::size_t last = count - 1;
  for (int state = states.size() - 1; state > 0;) {
    const Way& way = ways[state * count + last];
    if (way.first < last) stages.order.push_back(way.device);
    for (int block = cuts[way.first]; block < cuts[last]; ++block) {
      for (const int unit : blocks[block])
        stages.device_of_unit[unit] = way.device;
    }
    state = way.state;
    last = way.first;
  }
  std::ranges::reverse(stages.order);
  return stages;
}

}  // namespace sluice::placement
