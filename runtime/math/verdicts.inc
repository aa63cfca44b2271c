// The verdicts that are built in. Each line is as `sluice doctor --check-math` stored it.
R"(
Debian 12's glibc 2.36 for x86-64, with FMA:
cosf arm-1 32 844bc0eb4f96f2a5
cosf arm-1 64 65b07aea886707a0
erff sun-1 32 c7da3c36f044ee03
erff sun-1 64 cb5ebf333fc218fb
exp2f arm-1 32 782663b08c3fd852
exp2f arm-1 64 838d7856f28b68f5
expf arm-1 32 e0d4655dd8905265
expf arm-1 64 1eb1bb961f5d99c4
expm1f sun-1 32 664ff0e78d619acd
expm1f sun-1 64 dc4d59b731d90fe2
log1pf sun-1 32 b7ed4cc35832171b
log1pf sun-1 64 9c8111ea6bb62b3f
log2f arm-1 32 49f166b08e99bc98
log2f arm-1 64 b59b4fc55e0a880e
logf arm-1 32 426129cd2d5623cc
logf arm-1 64 ac436214c6847c78
paired_cosf arm-1 32 74b343e156042df0
paired_cosf arm-1 64 48b2f72367368374
paired_sinf arm-1 32 5718623512d97986
paired_sinf arm-1 64 7bae4aa404024882
powf arm-1 32 7d13384b3e266033
powf arm-1 64 1e26b404570215dd
sinf arm-1 32 bc10abfec124ffce
sinf arm-1 64 fd9631f403e98504
tanhf sun-1 32 510e6a717c002d8c
tanhf sun-1 64 6308f18361c1a935
)"
