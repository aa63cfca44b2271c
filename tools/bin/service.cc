// sluice-service, the process in which the daemon runs one service.

#include <cstdio>

#include "runtime/daemon/tenants/service_process.h"

int main(int argc, char** argv) {
  const std::string problem = argc == 3
                                  ? sluice::daemon::RunService(argv[1], argv[2])
                                  : "only sluiced starts this program";
  std::fflush(stdout);
  std::fprintf(stderr, "%s\n", problem.c_str());
  return 1;
}
