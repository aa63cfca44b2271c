// Keeps a schedule that is being built within the devices' memory. Ops are not
// placed in order of time, so the ledger errs on the safe side: room counts as
// taken until it is known to be given back, and whoever reuses it waits until
// then.
#ifndef SLUICE_PLACEMENT_PLAN_LEDGER_H_
#define SLUICE_PLACEMENT_PLAN_LEDGER_H_

#include <map>
#include <vector>

#include "placement/plan/problem.h"
#include "placement/plan/schedule.h"

namespace sluice::placement {

class Ledger {
 public:
  struct Quote {
    // When there is room for the op, and its inputs have arrived in it.
    double ready = 0;
    // The bytes that the device lacks even so.
    double shortage = 0;
    // Nothing may be allocated for the op before this.
    double floor = 0;
  };

  explicit Ledger(const Problem& problem);

  // Both require that the ops before `op` are in the schedule.
  Quote Ask(const Schedule& schedule, int op, int device) const;
  // Also requires the op itself to be there, no earlier than it was quoted.
  // Adds its transfers, which arrive just in time.
  void Enter(Schedule& schedule, int op);

 private:
  struct Account {
    // Held from start to end.
    double fixed = 0;
    // Of the rest: what is taken, and the most that ever was.
    double level = 0;
    double peak = 0;
    // When the latest room that has been counted as free becomes so.
    double floor = 0;
    // Bytes still in `level`, by when they become free.
    std::multimap<double, double> releases;
  };
  struct Copy {
    int device;
    double arrival;
    double last_use;
  };
  struct Need {
    double fixed = 0;
    double passing = 0;
  };

  Need NeedOf(int op, int device) const;
  // Its place in `copies_[value]`, or -1.
  int FindCopy(int value, int device) const;
  void Release(int value, int except_device);

  const Problem& problem_;
  std::vector<Account> accounts_;
  // By value. The writer's copy is the first.
  std::vector<std::vector<Copy>> copies_;
  std::vector<int> readers_left_;
  // Whether it takes over the room of the value that its writer reads.
  std::vector<bool> is_in_place_;
  // By tensor, then device.
  std::vector<bool> has_state_;
  // By a group's first op, until one of the group is entered.
  std::vector<double> group_bytes_;
};

}  // namespace sluice::placement

#endif  // SLUICE_PLACEMENT_PLAN_LEDGER_H_
