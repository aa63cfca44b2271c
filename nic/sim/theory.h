// What queueing theory says that the simulator should find.
#ifndef SLUICE_NIC_SIM_THEORY_H_
#define SLUICE_NIC_SIM_THEORY_H_

namespace sluice::nic::sim {

// The mean latency of M/M/`servers` in service times, by Erlang's C formula.
inline double MeanOfMmc(int servers, double load) {
  double blocked = 1;
  for (int n = 1; n <= servers; ++n)
    blocked = 1 / (1 + n / (servers * load * blocked));
  const double waits = blocked / (1 - load * (1 - blocked));
  return 1 + waits / (servers * (1 - load));
}

}  // namespace sluice::nic::sim

#endif  // SLUICE_NIC_SIM_THEORY_H_
