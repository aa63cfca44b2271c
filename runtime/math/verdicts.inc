// The verdicts that are built in. Each line is as `sluice doctor --check-math` stored it.
R"(
Debian 12's glibc 2.36 for x86-64, with FMA:
cos ibm-1 32 73b0be750292193c
cos ibm-1 64 c1d77a7821e54833
cosf arm-1 32 844bc0eb4f96f2a5
cosf arm-1 64 65b07aea886707a0
erf sun-1 32 585d305140d37e8f
erf sun-1 64 3dd99f116010857a
erff sun-1 32 c7da3c36f044ee03
erff sun-1 64 cb5ebf333fc218fb
exp arm-1 32 bdfd88c4e23ae3b7
exp arm-1 64 e2a1232a9f7bfb6d
exp2 arm-unfused-1 32 7414c91ca468e4f6
exp2 arm-unfused-1 64 0e05641e4b606171
exp2f arm-1 32 782663b08c3fd852
exp2f arm-1 64 838d7856f28b68f5
expf arm-1 32 e0d4655dd8905265
expf arm-1 64 1eb1bb961f5d99c4
expm1 sun-fused-1 32 b8057d40ddb6eb19
expm1 sun-fused-1 64 b748c842f68aa926
expm1f sun-1 32 664ff0e78d619acd
expm1f sun-1 64 dc4d59b731d90fe2
log arm-1 32 ae8362575ee7413f
log arm-1 64 e55fdcb41a631724
log1p sun-fused-1 32 bbcf3d7ca3534253
log1p sun-fused-1 64 1f6d4ea0f0f0cd1c
log1pf sun-1 32 b7ed4cc35832171b
log1pf sun-1 64 9c8111ea6bb62b3f
log2 arm-1 32 e0e79a5a2362b329
log2 arm-1 64 b106ad2d89c4dc23
log2f arm-1 32 49f166b08e99bc98
log2f arm-1 64 b59b4fc55e0a880e
logf arm-1 32 426129cd2d5623cc
logf arm-1 64 ac436214c6847c78
paired_cos ibm-1 32 d2c2568217711ca4
paired_cos ibm-1 64 969daa19f74b8bc8
paired_cosf arm-1 32 74b343e156042df0
paired_cosf arm-1 64 48b2f72367368374
paired_sin ibm-1 32 1656ba8a3ed570f1
paired_sin ibm-1 64 f52c93ce8a23162c
paired_sinf arm-1 32 5718623512d97986
paired_sinf arm-1 64 7bae4aa404024882
pow arm-1 32 f0e6fac831915b65
pow arm-1 64 c79204f6620b43f1
powf arm-1 32 7d13384b3e266033
powf arm-1 64 1e26b404570215dd
sin ibm-1 32 7ba486bcc10e5726
sin ibm-1 64 61a30101185d9652
sinf arm-1 32 bc10abfec124ffce
sinf arm-1 64 fd9631f403e98504
tanh sun-fused-1 32 4985706ce93d2843
tanh sun-fused-1 64 837fcd1dd8ea11b6
tanhf sun-1 32 510e6a717c002d8c
tanhf sun-1 64 6308f18361c1a935

Debian 13's glibc 2.41 for x86-64, with FMA:
expf arm-1 32 262fa4b9ad254e33
expf arm-1 64 33bcc14d66d2ceff
)"
