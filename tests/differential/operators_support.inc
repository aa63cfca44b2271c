/* What all functions from operators_grammar.txt share. */
#include <vector>

#include "traps_support.inc"

/* Some operators write it, and some operands read it. */
static float tally[200];
#define flipped (call & 1)
