// Starting MPI outside a job may hang or give each process a job of its own. So
// the runtime first reads its rank from the launcher's environment variables.
#ifndef SLUICE_RUNTIME_CLUSTER_LAUNCHER_H_
#define SLUICE_RUNTIME_CLUSTER_LAUNCHER_H_

#include <array>
#include <cstdlib>
#include <optional>

namespace sluice::runtime {

struct JobPlace {
  // The variable that gave the rank.
  const char* variable;
  int rank;
  // Not every launcher tells it.
  std::optional<int> size;
};

// Nothing if no launcher of MPI jobs started it.
inline std::optional<JobPlace> FindJobPlace() {
  // Open MPI's mpirun sets the first pair, srun one of the others, and MPICH's
  // mpiexec the last.
  constexpr std::array<std::array<const char*, 2>, 3> kVariables = {
      {{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
       {"PMIX_RANK", "SLURM_STEP_NUM_TASKS"},
       {"PMI_RANK", "PMI_SIZE"}}};
  for (const auto& [rank_variable, size_variable] : kVariables) {
    const char* const rank = secure_getenv(rank_variable);
    if (rank == nullptr) continue;
    JobPlace launch = {rank_variable, std::atoi(rank), std::nullopt};
    if (const char* size = secure_getenv(size_variable))
      launch.size = std::atoi(size);
    return launch;
  }
  return std::nullopt;
}

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_CLUSTER_LAUNCHER_H_
