# Nothing here is exported, so calls within a file may be inlined.
add_compile_options(-fno-semantic-interposition)

add_library(sluice_placement STATIC cost_model.cc split.cc)
