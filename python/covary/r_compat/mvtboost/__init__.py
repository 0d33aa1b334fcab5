"""R's mvtboost 0.5.0: multivariate tree boosting."""

from covary.r_compat.mvtboost._covex import mvtb_cluster, mvtb_covex, mvtb_heat
from covary.r_compat.mvtboost._fit import mvtb, mvtb_uncomp
from covary.r_compat.mvtboost._methods import mvtb_ri, predict_mvtb, print_mvtb, summary_mvtb
from covary.r_compat.mvtboost._nonlin import mvtb_nonlin
from covary.r_compat.mvtboost._plots import mvtb_perspec, plot_mvtb

__all__ = [
    "mvtb",
    "mvtb_cluster",
    "mvtb_covex",
    "mvtb_heat",
    "mvtb_nonlin",
    "mvtb_perspec",
    "mvtb_ri",
    "mvtb_uncomp",
    "plot_mvtb",
    "predict_mvtb",
    "print_mvtb",
    "summary_mvtb",
]
