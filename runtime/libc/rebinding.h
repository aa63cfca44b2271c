// The runtime must hear of new signal handlers and mappings, and interposes on
// the calls that make them. But where only a shared library uses Sluice, the
// loader finds the C library's functions first. This then rewrites the loaded
// objects' import tables.
#ifndef SLUICE_RUNTIME_LIBC_REBINDING_H_
#define SLUICE_RUNTIME_LIBC_REBINDING_H_

#include <span>

namespace sluice::runtime {

// Whether the program's calls pass the stand-ins by.
bool NeedsRebinding();

// Binds the calls of the objects that are new since the last time to the
// stand-ins, and takes over the handlers that they have installed meanwhile.
// Thread-safe.
void RebindNewObjects();

struct Binding {
  const char* name;
  void* function;
};

// Binds the executable's own calls to these names anew. It precedes the
// program's code.
void RebindProgram(std::span<const Binding> bindings);

}  // namespace sluice::runtime

#endif  // SLUICE_RUNTIME_LIBC_REBINDING_H_
