# R, the packages that r_compat mirrors, and the R peers of the benchmarks.
# `make test-r` creates it in .r-env.
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - pip>=25.1
  - rpy2
  - r-base=4.5
  - r-bart
  - r-bayesm
  - r-boomspikeslab
  - r-cluster
  - r-copula
  - r-dbarts
  - r-foci
  - r-gbm
  - r-ggplot2
  - r-glmnet
  - r-jsonlite
  - r-loo
  - r-mass
  - r-mcmcpack
  - r-modeldata
  - r-mvtnorm
  - r-norm
  - r-pcapp
  - r-posterior
  - r-rpart
  - r-rstanarm
  - r-systemfit
  - r-xicor
  # What some of those import, for where they have to be installed without the solver.
  - r-colorspace
  - r-gsl
  - r-matrix
  - r-numderiv
  - r-quantreg
  - r-stabledist
