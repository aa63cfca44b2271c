#include "tools/driver/wrapper.h"

int main(int argc, char** argv) {
  return sluice::tools::WrapCompiler({argv + 1, argv + argc}, /*cxx=*/true);
}
