add_library(sluice_placement STATIC cost_model.cc split.cc)
