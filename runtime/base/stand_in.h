/* The runtime interposes on some of the C library's functions, to hear of new
 * signal handlers and mappings. This exports such a replacement from a C file.
 */
#ifndef SLUICE_RUNTIME_BASE_STAND_IN_H_
#define SLUICE_RUNTIME_BASE_STAND_IN_H_

/* A sanitizer takes these calls itself, and makes some before it has started.
 * A runtime that is built with one therefore stands in for none. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
#define SLUICE_IS_SANITIZED 1
#elif defined(__has_feature)
#define SLUICE_IS_SANITIZED \
  (__has_feature(address_sanitizer) || __has_feature(thread_sanitizer))
#else
#define SLUICE_IS_SANITIZED 0
#endif

/* Exports `own` as `name`. It is weak, since a program may use the name for
 * something of its own. */
#define SLUICE_STAND_IN(name, own) \
  extern __typeof__(own)(name)     \
      __attribute__((weak, alias(#own), visibility("default"), nothrow, leaf))

#endif /* SLUICE_RUNTIME_BASE_STAND_IN_H_ */
