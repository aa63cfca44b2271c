// Starts to move a cache line to this core, so that several lines which another
// core last used travel together and not one after another.
#ifndef SLUICE_NIC_CORE_PREFETCH_H_
#define SLUICE_NIC_CORE_PREFETCH_H_

namespace sluice::nic {

inline void PrefetchToRead(const void* address) { __builtin_prefetch(address); }

inline void PrefetchToWrite(const void* address) {
#ifdef __x86_64__
  // Compilers emit this only for a named CPU. One that lacks it ignores it.
  asm volatile("prefetchw (%0)" : : "r"(address));
#else
  __builtin_prefetch(address, 1);
#endif
}

}  // namespace sluice::nic

#endif  // SLUICE_NIC_CORE_PREFETCH_H_
